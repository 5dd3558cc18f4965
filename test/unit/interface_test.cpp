// Lists of messages inside lists of messages.

#include "both.hpp"

#include <type_traits>
#include <variant>

namespace interface_test {

using namespace harness;

struct add {
    int amount;
};

struct total {
    using reply_type = int;
};

struct reset {};
struct incomplete;

using reading = iso::messages<total>;
using counting = iso::messages<add, reading>;
using managing = iso::messages<reading, reset>;

struct counter {
    using messages = iso::messages<counting, managing, add>;

    void operator()(add message) { sum += message.amount; }
    int operator()(total) const { return sum; }
    void operator()(reset) { sum = 0; }

    int sum = 0;
};

static_assert(std::is_same_v<decltype(iso::actor_ref<counter>().port()) const,
                             iso::send_port<add, total, reset> const>);
static_assert(std::is_convertible_v<iso::send_port<counting>, iso::send_port<reading>>);
static_assert(!std::is_convertible_v<iso::send_port<counting>, iso::send_port<managing>>);
static_assert(!std::is_convertible_v<iso::send_port<add>, iso::send_port<counting>>);
static_assert(sizeof(iso::send_port<iso::messages<incomplete>, add>) > 1);

TEST_CASE("a port of an interface converts to and from one of its types") {
    on_both([]() -> coroutine {
        auto const actor = iso::spawn_actor<counter>();
        iso::send_port<managing> const manager = actor;
        iso::send_port<total, add> const spelled = iso::send_port<counting>(actor);
        iso::send_port<counting> const back = spelled;
        CHECK(back == manager);

        back.send(add{1});
        manager.send(reset{});
        spelled.send(add{2});
        back.send(add{3});
        CHECK(co_await manager.async_request(total{}) == 5);
    });
}

TEST_CASE("names and broadcasts take interfaces") {
    on_both([]() -> coroutine {
        iso::register_name("counter", iso::send_port<counting>(iso::spawn_actor<counter>()));
        CHECK(iso::lookup<managing>("counter").error() == iso::error::unknown_message);

        iso::broadcast<counting> all;
        all.add(iso::lookup<total, add>("counter").value());
        CHECK(all.send(add{4}).empty());
        iso::send_port<reading> const reader = iso::lookup<reading>("counter").value();
        CHECK(co_await reader.async_request(total{}) == 4);
        iso::unregister_name("counter");
    });
}

TEST_CASE("an isolate's own ports take interfaces") {
    on_both([]() -> coroutine {
        auto const raw = iso::open_port<counting, managing>(counter{});
        raw.sender().send(add{6});
        iso::send_port<reading> const reader = raw.sender();
        CHECK(co_await reader.async_request(total{}) == 6);

        iso::receive_port<counter::messages> several(raw);
        several.sender().send(reset{});
        std::variant<add, iso::request<total>, reset> const got = co_await several.async_receive();
        CHECK(got.index() == 2);

        iso::receive_port<iso::messages<add>, add> single;
        single.sender().send(add{7});
        add const only = co_await single.async_receive();
        CHECK(only.amount == 7);
    });
}

TEST_CASE("a probe takes interfaces") {
    iso::testing::simulation sim;
    iso::testing::probe<managing, counting> probe{sim};
    probe.sender().send(add{8});
    CHECK(probe.expect<add>().amount == 8);
}

}  // namespace interface_test
