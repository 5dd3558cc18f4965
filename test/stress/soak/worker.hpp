// The messages that the ledger counts, and the actor that takes them.
#pragma once

#include "ledger.hpp"

#include "harness.hpp"

#include <chrono>
#include <map>
#include <string>
#include <utility>
#include <vector>

namespace soak {

namespace asio = boost::asio;
using namespace std::chrono_literals;

using harness::coroutine;
using harness::error_code;
using harness::no_throw;
using harness::settle;

/// The numbers of one sender's parcels rise. Their sizes vary, and so do their blocks.
struct parcel {
    static constexpr std::string_view wire_name = "soak.parcel";

    int sender = 0;
    long number = 0;
    std::string padding{};
};

inline parcel next_parcel(int sender) {
    static count numbers;
    long const number = numbers.add();
    return {sender, number, std::string(static_cast<std::size_t>(number % 7 * 10), 'x')};
}

/// Returns whether `port` has accepted a parcel.
template <class Port>
bool offer(Port const& port, int sender) {
    bool const is_accepted = !port.try_send(next_parcel(sender));
    ledger.sent.add(is_accepted ? 1 : 0);
    return is_accepted;
}

/// A plain `send`, which makes a dead letter at a closed port.
template <class Port>
void post(Port const& port, int sender) {
    try {
        port.send(next_parcel(sender));
        ledger.sent.add();
    } catch (boost::system::system_error const& refused) {
        require(refused.code() == iso::error::full, "a send throws only at a full port");
    }
}

/// Counts parcels as handled, and checks their order.
class receipts {
public:
    void take(parcel const& taken) {
        require(std::exchange(latest_[taken.sender], taken.number) < taken.number,
                "a sender's messages arrive in order, at most once");
        ledger.handled.add();
    }

private:
    std::map<int, long> latest_;
};

enum class manner { at_once, by_timer, by_task, dropping, throwing };

/// Its answer is twice its number.
struct query {
    using reply_type = long;

    long number = 0;
    manner answered = manner::at_once;
};

/// Counts a query by its outcome. One that a full port refuses was never sent.
inline void book(query const& asked, error_code failure, long answer) {
    require(failure || answer == 2 * asked.number, "a reply belongs to its request");
    ledger.sent.add(failure == iso::error::full ? 0 : 1);
}

/// Has a worker stash its parcels, or take them again.
struct gate {
    bool is_open = true;
};

/// Suspends a worker's handler, so that its mail waits.
struct nap {
    std::chrono::microseconds time{};
};

struct crash {};

/// Has a worker pass the request on to the last of `others`, and wait for it.
struct consult {
    using reply_type = void;

    std::vector<iso::send_port<consult>> others{};
};

struct worker {
    using messages = iso::messages<parcel, query, gate, nap, crash, consult>;

    void operator()(parcel given) { is_open ? taken.take(given) : iso::stash(std::move(given)); }

    void operator()(iso::request<query> asked) const {
        ledger.handled.add();
        long const answer = 2 * asked.message().number;

        switch (asked.message().answered) {
        case manner::at_once:
            asked.reply(answer);
            break;
        case manner::by_timer:
            iso::after(std::chrono::microseconds(answer % 1000),
                       [kept = std::move(asked), answer]() mutable { kept.reply(answer); });
            break;
        case manner::by_task:
            iso::launch([kept = std::move(asked), answer]() mutable -> coroutine {
                co_await settle();
                kept.reply(answer);
            });
            break;
        case manner::dropping:
            break;
        case manner::throwing:
            throw_planned();
        }
    }

    void operator()(gate moved) {
        is_open = moved.is_open;
        if (is_open) {
            iso::unstash();
        }
    }

    coroutine operator()(nap wanted) const { co_await iso::async_sleep(wanted.time); }

    void operator()(crash) const { throw_planned(); }

    coroutine operator()(consult asked) const {
        if (!asked.others.empty()) {
            auto const next = asked.others.back();
            asked.others.pop_back();
            co_await next.async_request(asked, no_throw);
        }
    }

    receipts taken;
    bool is_open = true;
};

using worker_ref = iso::actor_ref<worker>;

/// Enters exit notices and restarts in the ledger.
struct registrar {
    using messages = iso::messages<iso::exit_notice, iso::restart_notice>;

    void operator()(iso::exit_notice const& notice) const { ledger.ended.add(notice.id); }
    void operator()(iso::restart_notice const&) const { ledger.restarts.add(); }
};

/// Options that enter dead letters in the ledger, and fail at a diagnostic that nothing planned.
inline iso::runtime_options audited(std::size_t threads) {
    auto const on_diagnostic = [](iso::diagnostic const& said) {
        using enum iso::diagnostic_kind;
        bool const is_planned = said.text.find(planned) != std::string::npos ||
                                said.text.find("the supervisor gave up") != std::string::npos;
        if (said.kind == discarded_work || (said.kind == uncaught_error && !is_planned)) {
            fail(said.text);
        }
    };
    auto const on_dead_letter = [](iso::dead_letter const& lost) {
        ledger.dead.add(*lost.type == typeid(parcel) || *lost.type == typeid(query) ? 1 : 0);
    };
    return {.threads = threads, .on_diagnostic = on_diagnostic, .on_dead_letter = on_dead_letter};
}

}  // namespace soak
