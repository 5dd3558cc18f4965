#include <isolates/actors.hpp>

#include <boost/asio/as_tuple.hpp>
#include <boost/asio/use_awaitable.hpp>

#include <string>

namespace asio = boost::asio;
namespace iso = isolates;

struct add {
    int amount;
};

struct total {
    using reply_type = int;
};

struct get {
    using reply_type = int;
    std::string key;
};

template <class Reply>
struct ask {
    using reply_type = Reply;
};

struct no_default {
    explicit no_default(int) {}
};

template <>
struct iso::is_sendable<no_default> : std::true_type {};

struct store {
    using messages = iso::messages<add, total, get>;

    void operator()(add) {}
    int operator()(total) { return 0; }
    int operator()(get const&) { return 0; }
};

struct forgetful {
    using messages = iso::messages<add, total>;

    void operator()(add) {}
};

struct mistaken {
    using messages = iso::messages<total>;

    std::string operator()(total) { return {}; }
};

struct unlisted {
    void operator()(add) {}
};

struct narrowing {
    using messages = iso::messages<int, double>;

    void operator()(int) {}
};

struct add_twice : add {};

struct slicing final {
    using messages = iso::messages<add, add_twice>;

    void operator()(add const&) {}
};

class private_start {
    void on_start() {}

public:
    using messages = iso::messages<>;
};

class stoppable {
protected:
    void on_stop() {}
};

struct protected_stop : stoppable {
    using messages = iso::messages<>;
};

struct stop_with_parameter final {
    using messages = iso::messages<>;

    void on_stop(int) {}
};

struct with_port {
    iso::receive_port<int> port;
};

asio::awaitable<void> idle();

asio::awaitable<void> misuse(iso::actor_ref<store> actor, std::string text) {
    get named{text};
    co_await actor.async_request(named);
    co_await actor.port().async_request(iso::moved(named));
    co_await actor.isolate().async_join();
    actor.async_request(get{"key"}, [](boost::system::error_code, int) {});

#if defined(CASE_wrong_message)
    // error: does not take that type of message
    actor.send(1.5);
#elif defined(CASE_wrong_request)
    // error: does not take that type of message
    co_await actor.async_request(ask<int>{});
#elif defined(CASE_lossy_conversion)
    // error: does not take that type of message
    iso::send_port<int>().send(1.5);
#elif defined(CASE_no_request)
    // error: this message is no request
    co_await actor.async_request(add{1});
#elif defined(CASE_missing_handler)
    // error: a message type has no handler
    iso::spawn_actor<forgetful>();
#elif defined(CASE_missing_port_handler)
    // error: a message type has no handler
    iso::open_port<add, total>([](add) {});
#elif defined(CASE_narrowing_handler)
    // error: would be narrowed or converted for that of another type
    iso::spawn_actor<narrowing>();
#elif defined(CASE_narrowing_port_handler)
    // error: would be narrowed or converted for that of another type
    iso::open_port<long long>([](short) {});
#elif defined(CASE_widening_to_other_handler)
    // error: would be narrowed or converted for that of another type
    iso::receive_port<int, long>().listen(+[](long) {});
#elif defined(CASE_slicing_handler)
    // error: would be narrowed or converted for that of another type
    iso::spawn_actor<slicing>();
#elif defined(CASE_private_on_start)
    // error: this actor's on_start would never be called
    iso::spawn_actor<private_start>();
#elif defined(CASE_protected_on_stop)
    // error: this actor's on_stop would never be called
    iso::spawn_supervisor().spawn_actor<protected_stop>();
#elif defined(CASE_on_stop_with_parameter)
    // error: this actor's on_stop would never be called
    iso::spawn_actor<stop_with_parameter>();
#elif defined(CASE_wrong_reply)
    // error: a request's handler must return its reply_type
    iso::spawn_actor<mistaken>();
#elif defined(CASE_no_messages)
    // error: an actor class lists what it handles
    iso::spawn_actor<unlisted>();
#elif defined(CASE_wrong_constructor_arguments)
    // error: the actor can't be built from these arguments
    iso::spawn_actor<store>(text);
#elif defined(CASE_capturing_entry)
    // error: an entry's captures would be shared
    iso::spawn([text] {});
#elif defined(CASE_wrong_entry_arguments)
    // error: the entry can't be called with these arguments
    iso::spawn([](std::string&) {}, text);
#elif defined(CASE_entry_with_result)
    // error: nobody would get this entry's result
    iso::spawn([] { return 1; });
#elif defined(CASE_unsendable_argument)
    // error: a pointer would alias the sender's memory
    iso::spawn([](std::string*) {}, &text);
#elif defined(CASE_unsendable_message)
    // error: a view or iterator points into the sender's memory
    iso::send_port<std::string_view>().send(text);
#elif defined(CASE_unsendable_reply_asked)
    // error: a pointer would alias the sender's memory
    iso::send_port<ask<int*>>().blocking_request(ask<int*>{});
#elif defined(CASE_unsendable_reply_given)
    // error: a pointer would alias the sender's memory
    iso::request<ask<int*>>().reply(nullptr);
#elif defined(CASE_receive_port_in_message)
    // error: belongs to its isolate; send a port's sender() instead
    iso::send_port<with_port>().send(with_port{});
#elif defined(CASE_reply_without_default)
    // error: wrap the type in std::optional
    co_await iso::send_port<ask<no_default>>().async_request(ask<no_default>{});
#elif defined(CASE_message_without_default)
    // error: wrap the type in std::optional
    co_await iso::receive_port<no_default, int>().async_receive();
#elif defined(CASE_launch_awaitable)
    // error: launch takes a callable
    iso::launch(idle());
#elif defined(CASE_handler_with_result)
    // error: make this one return asio::awaitable<void>
    iso::open_port<add>([](add) -> asio::awaitable<int> { co_return 1; });
#elif defined(CASE_other_executor_type)
    // error: make this one return asio::awaitable<void>
    iso::schedule_microtask([]() -> asio::awaitable<void, iso::isolate_executor> { co_return; });
#elif defined(CASE_temporary_message)
    // error: GCC 12 destroys an aggregate temporary twice
    // only: gcc12
    co_await actor.async_request(get{"key"});
#elif defined(CASE_temporary_message_use_awaitable)
    // error: GCC 12 destroys an aggregate temporary twice
    // only: gcc12
    co_await actor.port().async_request(get{"key"}, asio::use_awaitable);
#elif defined(CASE_temporary_message_as_tuple)
    // error: GCC 12 destroys an aggregate temporary twice
    // only: gcc12
    co_await actor.async_request(get{"key"}, std::chrono::seconds(1), as_tuple(asio::deferred));
#elif defined(CASE_handler_returns_operation)
    // error: nobody would start the operation that this function returns
    iso::open_port<add>([&](add more) { return actor.async_send(more); });
#elif defined(CASE_callback_returns_operation)
    // error: nobody would start the operation that this function returns
    iso::after(std::chrono::seconds(1), [&] { return actor.async_send(add{1}); });
#elif defined(CASE_join_spawn)
    // error: give the handle a name first
    // only: gcc12
    co_await iso::spawn({.name = "x"}, idle).async_join();
#elif defined(CASE_join_spawn_actor)
    // error: give the handle a name first
    // only: gcc12
    co_await iso::spawn_actor<store>({.name = "x"}).isolate().async_join();
#elif defined(CASE_join_launch)
    // error: give the handle a name first
    // only: gcc12
    co_await iso::launch([text] { return idle(); }).async_join();
#elif defined(CASE_request_spawn_actor)
    // error: give the handle a name first
    // only: gcc12
    co_await iso::spawn_actor<store>({.name = "x"}).async_request(total{});
#elif defined(CASE_request_spawn_actor_port)
    // error: give the handle a name first
    // only: gcc12
    co_await iso::spawn_actor<store>({.name = "x"}).port().async_request(total{});
#elif defined(CASE_request_open_port)
    // error: give the handle a name first
    // only: gcc12
    co_await iso::open_port<total>([text](total) { return 0; }).sender().async_request(total{});
#endif
}
