// The examples of docs/context.md.

#include <isolates/actors.hpp>

#include <spdlog/pattern_formatter.h>
#include <spdlog/sinks/stdout_sinks.h>
#include <spdlog/spdlog.h>

#include <iterator>
#include <memory>
#include <string>

namespace asio = boost::asio;
namespace iso = isolates;

using namespace std::chrono_literals;

inline iso::context_key<std::string> const request_id{"shop.request_id"};

struct origin_flag final : spdlog::custom_flag_formatter {
    void format(spdlog::details::log_msg const&, std::tm const&,
                spdlog::memory_buf_t& line) override {
        std::string const* const id = request_id.get();
        fmt::format_to(std::back_inserter(line), "[{}] [{}]", iso::this_isolate::name(),
                       id != nullptr ? *id : "-");
    }

    std::unique_ptr<custom_flag_formatter> clone() const override {
        return std::make_unique<origin_flag>();
    }
};

void set_up_logging() {
    auto formatter = std::make_unique<spdlog::pattern_formatter>();
    formatter->add_flag<origin_flag>('*').set_pattern("%* %v");
    spdlog::set_default_logger(spdlog::stdout_logger_mt("shop"));
    spdlog::set_formatter(std::move(formatter));
}

struct reserve {
    using reply_type = bool;
    int count = 0;
};

struct stock {
    using messages = iso::messages<reserve>;

    bool operator()(reserve m) {
        spdlog::info("reserving {} of {}", m.count, left);
        bool const has_enough = m.count <= left;
        left -= has_enough ? m.count : 0;
        return has_enough;
    }

    int left = 5;
};

asio::awaitable<void> serve(iso::actor_ref<stock> store, std::string id, int count) {
    auto const guard = request_id.scoped(std::move(id));
    bool const reserved = co_await store.async_request(reserve{count});
    spdlog::info(reserved ? "accepted" : "sold out");
}

iso::timer start_housekeeping() {
    auto const none = iso::context_values().scoped();
    return iso::every(1min, [] { spdlog::info("tidying up"); });
}

asio::awaitable<void> front() {
    auto const store = iso::spawn_actor<stock>({.name = "stock"});
    iso::timer const housekeeping = start_housekeeping();

    co_await serve(store, "r-17", 3);
    co_await serve(store, "r-18", 3);
    spdlog::info("closing");
    housekeeping.cancel();
}

int main() {
    set_up_logging();
    iso::runtime rt;
    rt.spawn({.name = "front"}, front).blocking_join();
}
