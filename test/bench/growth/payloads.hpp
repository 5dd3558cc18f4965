// A scenario in which `n` is the size of a message in bytes.
#pragma once

#include "support.hpp"

#include <utility>

namespace growth {

using bytes = std::vector<char>;

template <class Payload>
struct parcel {
    using reply_type = Payload;
    Payload content;
};

struct mirror {
    using messages = iso::messages<parcel<bytes>, parcel<iso::immutable<bytes>>>;

    template <class Payload>
    Payload operator()(parcel<Payload> received) const {
        return std::move(received.content);
    }
};

inline scenario payloads() {
    constexpr i64 trips = 100;
    const auto actor = iso::spawn_actor<mirror>();

    parcel<bytes> own{bytes(static_cast<std::size_t>(n))};
    const parcel<iso::immutable<bytes>> shared{iso::make_immutable<bytes>(own.content)};
    watch.restart();

    for (i64 i = 0; i < trips; ++i)
        own.content = co_await actor.async_request(iso::moved(own));
    watch.lap("moved", trips);

    for (i64 i = 0; i < trips; ++i)
        co_await actor.async_request(shared);
    watch.lap("immutable", trips);

    for (i64 i = 0; i < trips; ++i)
        co_await actor.async_request(own);
    watch.lap("copied", trips);

    require(std::ssize(own.content) == n, "the whole message");
}

}  // namespace growth
