// Feeds a node arbitrary bytes, from a peer that has proved itself. Whatever they are, the node
// must neither crash nor leak, and must go on serving another peer.
//
// Random bytes would seldom get past the first header, so the input is read as a list of steps:
// well-formed frames with arbitrary fields, raw bytes, the passing of time, and reconnections.

#include "frames.hpp"

#include <isolates/testing.hpp>
#include <isolates/transport.hpp>
#include <isolates/transport/node/detail/node_state.hpp>
#include <isolates/transport/testing/detail/simulated_stream.hpp>
#include <isolates/transport/testing/network.hpp>

#include <fuzzer/FuzzedDataProvider.h>

#include <cstdlib>
#include <vector>

namespace {

namespace iso = isolates;

using number_port = iso::send_port<long>;

struct question {
    static constexpr std::string_view wire_name = "fuzz.question";
    using reply_type = number_port;
};

struct bundle {
    static constexpr std::string_view wire_name = "fuzz.bundle";

    iso::send_port<question, iso::isolate> port;
    iso::isolate handle;
};

/// Uses all that it is given, so that there are exports, imports and requests to get wrong.
struct target {
    using messages = iso::messages<question, bundle, long>;

    number_port operator()(question) { return iso::self(this); }

    void operator()(long) const {}

    void operator()(bundle given) {
        if (given.port) {
            std::ignore = given.port.try_send(iso::this_isolate::handle());
            given.port.async_request(question{}, std::chrono::seconds(1), [](auto...) {});
        }
        if (given.handle) {
            given.handle.async_join([](auto...) {});
        }
        kept = std::move(given);
    }

    bundle kept;
};

class peer {
public:
    peer(std::uint8_t const* data, std::size_t size) : input_(data, size) {}

    bool is_done() { return input_.remaining_bytes() == 0; }

    int pick(int most) { return input_.ConsumeIntegralInRange(0, most); }

    /// Keeps the ids of the node's exports, which can't be guessed.
    void overhear(std::string const& bytes) {
        std::string const tag = frames::values(frames::id{});
        std::string const prefix = tag.substr(0, tag.size() - sizeof(frames::id));
        for (auto at = bytes.find(prefix);
             at != std::string::npos && at + tag.size() <= bytes.size();
             at = bytes.find(prefix, at + 1)) {
            bytes.copy(reinterpret_cast<char*>(ids_.emplace_back().data()), sizeof(frames::id),
                       at + prefix.size());
        }
    }

    std::string next_bytes() {
        switch (pick(5)) {
        case 0:
            return input_.ConsumeRandomLengthString();
        case 1:
            return frames::frame(pick(41), input_.ConsumeRandomLengthString());
        case 2:
            return frames::frame(pick(41), frames::values(id(), number(), number(), number()));
        case 3:
            return frames::frame(pick(41), frames::values(number(), boost::system::error_code()));
        case 4:
            return frames::frame(35, parcel() + frames::values(number()));
        default:
            return frames::frame(input_.PickValueInArray({9, 33, 34}), parcel() + address());
        }
    }

private:
    frames::id id() {
        return ids_[static_cast<std::size_t>(pick(static_cast<int>(ids_.size()) - 1))];
    }

    std::int64_t number() {
        return pick(7) != 0 ? pick(4) : input_.ConsumeIntegral<std::int64_t>();
    }

    std::string payload() {
        using no_capability = std::optional<iso::capability>;
        switch (pick(5)) {
        case 0:
            return frames::values(number());
        case 1:
            return frames::values(std::tuple(pick(2), question{}));
        case 2:
            return frames::values(
                std::tuple(pick(3), std::tuple(std::tuple(pick(3), std::string()), no_capability(),
                                               no_capability())));
        case 3:
            return frames::values(std::tuple(pick(10), pick(1) == 0, no_capability(),
                                             std::optional(iso::capability()), pick(2), pick(2)));
        case 4:
            return frames::values(
                std::tuple(pick(2), std::tuple(std::string("target"), std::vector<std::string>())));
        default:
            return input_.ConsumeRandomLengthString();
        }
    }

    std::string parcel() {
        std::string const content = payload();
        int const count = pick(3);
        std::string bytes =
            frames::little_endian(content.size(), 4) + content + frames::values(count);
        for (int i = 0; i < count; ++i) {
            int const kind = 1 + pick(2);
            bytes += kind == 1   ? frames::values(kind, id(), pick(3))
                     : kind == 2 ? frames::values(kind, id())
                                 : frames::values(kind, number());
        }
        return bytes;
    }

    std::string address() {
        std::string_view const name = input_.PickValueInArray({"target", "", "isolates.directory"});
        std::string_view const type = input_.PickValueInArray(
            {"fuzz.question", "fuzz.bundle", "isolates.int64", "isolates.lookup",
             "isolates.control.order", "isolates.control.join"});
        return frames::values(id(), name, type);
    }

    FuzzedDataProvider input_;
    std::vector<frames::id> ids_{{}, {std::byte{0xff}}};
};

std::string read_all(iso::detail::byte_stream& stream) {
    std::string bytes(65'536, ' ');
    boost::system::error_code ignored;
    bytes.resize(stream.read(std::as_writable_bytes(std::span(bytes)), ignored));
    return bytes;
}

}  // namespace

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(std::uint8_t const* data, std::size_t size) {
    iso::testing::simulation sim;
    iso::testing::network const net{sim};
    iso::node server(sim, {.limits = {.message_size = 4'096, .waiting = 16'384}});
    server.publish("target", sim.spawn_actor<target>({.errors_are_fatal = false}));
    server.publish("bystander", sim.spawn_actor<target>());
    server.async_listen("unix://server", sim.use_pending()).get();

    iso::detail::stream_ptr ours;
    auto const write = [&](std::string const& bytes) {
        ours->write(std::as_bytes(std::span(bytes)));
    };

    for (peer mock(data, size); !mock.is_done();) {
        int const step = mock.pick(15);
        if (!ours || step == 0) {
            auto [near, far] = iso::detail::ends_of();
            ours = std::move(near);
            iso::detail::access::inside(server)->accept(std::move(far), "mock",
                                                        iso::detail::node_state::role::link);
            write(step != 1 ? frames::hello() : "");
        }
        write(mock.next_bytes());
        sim.advance(std::chrono::seconds(step == 2 ? 2 : 0));
        mock.overhear(read_all(*ours));
    }
    ours.reset();

    iso::node client(sim);
    iso::link const link = client.async_connect("unix://server", sim.use_pending()).get();
    if (!link.named_port<question>("bystander").blocking_request(question{})) {
        std::abort();
    }
    return 0;
}
