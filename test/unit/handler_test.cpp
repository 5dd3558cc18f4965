// The forms that handlers may have, `self` in a base class, and what an error says of its handler.

#include "both.hpp"

#include <stdexcept>
#include <string>
#include <string_view>
#include <variant>

namespace handler_test {

using namespace harness;

struct left {};
struct right {};

struct shape {
    int corners = 0;
};

struct square : shape {};

struct converting final {
    using messages = iso::messages<short, std::string, left, right, square>;

    void operator()(long number) const { log.add(static_cast<int>(number)); }
    void operator()(std::string_view text) const { log.add(text); }
    void operator()(std::variant<left, right>) const { log.add("side"); }
    void operator()(shape const& any) const { log.add(any.corners); }

    journal log;
};

}  // namespace handler_test

template <>
struct isolates::is_sendable<handler_test::square> : std::true_type {};

namespace handler_test {

TEST_CASE_FIXTURE(world, "a handler may take its message by a conversion that loses nothing") {
    auto const actor = rt.spawn_actor<converting>(log);
    actor.send(short{1});
    actor.send("text");
    actor.send(left{});
    actor.send(square{{4}});
    actor.stop();
    rt.join();
    CHECK(log.text() == "1 text side 4");
}

TEST_CASE_FIXTURE(world, "a generic handler may take types that convert to each other") {
    run([this] {
        auto const port = iso::open_port<int, double>(
            [this](auto&& number) { log.add(static_cast<int>(number *= 2)); });
        port.sender().send(1);
        port.sender().send(2.5);
        iso::after(0s, [port] { port.close(); });
    });
    CHECK(log.text() == "2 5");
}

/// Counts down by messages to itself.
class countdown {
public:
    using messages = iso::messages<int>;

    virtual ~countdown() = default;

    void operator()(int left_to_go) {
        show(left_to_go);
        if (left_to_go > 0) {
            iso::self(this).send(left_to_go - 1);
        }
    }

private:
    virtual void show(int number) = 0;
};

struct stoppable {
    void stop_now() const { iso::self(this).stop(); }

    int makes_it_take_room = 0;
};

template <class... Ms>
struct launcher final : stoppable, countdown {
    using messages = iso::messages<Ms...>;
    using countdown::operator();

    explicit launcher(journal given) : log(std::move(given)) {}

    void operator()(left) const { stop_now(); }
    void show(int number) override { log.add(number); }

    journal log;
};

TEST_CASE_FIXTURE(world, "self works in a base class, with or without messages") {
    rt.spawn_actor<launcher<int, left>>(log).send(2);
    auto const stopped = rt.spawn_actor<launcher<int, left>>(log);
    stopped.send(left{});
    rt.join();
    CHECK(log.text() == "2 1 0");
}

TEST_CASE("self in a base class says what to do if the actor lists its messages otherwise") {
    on_both([]() -> coroutine {
        auto const actor = iso::spawn_actor<launcher<left, int>>(journal());
        actor.send(1);
        iso::isolate const handle = actor.isolate();
        iso::exit_notice const end = co_await handle.async_join();
        CHECK(mentions(end.detail, "list that class's messages first"));
    });
}

struct plain_order {};
struct slow_order {};

struct failing_question {
    using reply_type = int;
};

struct clumsy {
    using messages = iso::messages<plain_order, slow_order, failing_question, int>;

    void operator()(plain_order) const { throw std::runtime_error("oops"); }
    int operator()(failing_question) const { throw std::runtime_error("oops"); }

    coroutine operator()(slow_order) const {
        co_await settle();
        throw std::runtime_error("oops");
    }

    void operator()(int) const {
        iso::schedule_microtask([] { throw std::runtime_error("oops"); });
    }
};

TEST_CASE("an error notice names the message whose handler it left, and no other") {
    on_both([]() -> coroutine {
        iso::receive_port<iso::error_notice> errors;
        auto const actor =
            iso::spawn_actor<clumsy>({.errors_are_fatal = false, .on_error = errors.sender()});
        actor.send(plain_order{});
        actor.send(0);
        actor.send(slow_order{});
        actor.send(failing_question{});

        for (std::string_view const expected :
             {"handler_test::plain_order", "", "handler_test::slow_order",
              "handler_test::failing_question"}) {
            iso::error_notice const told = co_await next(errors);
            CHECK(told.what == "oops");
            CHECK(told.message_type == expected);
        }
    });
}

TEST_CASE("the diagnostic of an error in a port's handler names the message") {
    journal const said;
    iso::runtime rt({.on_diagnostic = [said](iso::diagnostic const& one) { said.add(one.text); }});
    rt.spawn([] {
        auto const port = iso::open_port<left>([](left) { throw std::runtime_error("oops"); });
        port.sender().send(left{});
    });
    rt.join();
    CHECK(mentions(said.text(), " while handling handler_test::left: oops"));
}

}  // namespace handler_test
