// Receive ports, raw ports and send ports, and what sending does to a value.

#include "support.hpp"

#include <isolates/actors/values/transferable_bytes.hpp>
#include <isolates/actors/values/value.hpp>

#include <memory>
#include <tuple>

namespace conformance {

namespace {

using line_receiver = iso::receive_port<std::string>;

// Ports

iso::subscription log_all(line_receiver& port) {
    return std::move(port).listen([](std::string const& line) { log("got " + line); },
                                  logs("done"));
}

/// Messages that arrive before `listen` are buffered, then delivered one per microtask, never
/// inside the call.
steps buffer_until_listen() {
    line_receiver port;
    send_each(port.sender(), {"a", "b", "c"});
    co_await turn();

    post(logs("next event"));
    auto const subscription = log_all(port);
    iso::schedule_microtask([] {
        log("microtask 1");
        iso::schedule_microtask(logs("microtask 2"));
    });
    log("listen returned");
    co_await turn();

    subscription.close();
    co_await turn();
}

/// A receive port accepts one listener in its life, even after that cancels.
steps second_listen() {
    line_receiver port;
    auto const sender = port.sender();
    auto const subscription = log_all(port);
    attempt("second listen", [&] { log_all(port); });
    sender.send("a");
    co_await turn();

    subscription.cancel();
    attempt("listen after cancel", [&] { log_all(port); });
}

/// Subscription pauses are counted; messages are held meanwhile, and delivered in microtasks after
/// the last resume.
steps subscription_pause() {
    line_receiver port;
    auto const sender = port.sender();
    auto const subscription = log_all(port);
    subscription.pause();
    subscription.pause();
    send_each(sender, {"a", "b"});
    co_await turn();

    subscription.resume();
    co_await turn();
    log("paused after one resume: " + yes_no(subscription.paused()));

    post(logs("next event"));
    sender.send("c");
    subscription.resume();
    log("paused after two resumes: " + yes_no(subscription.paused()));
    co_await turn();
    subscription.cancel();
}

/// Closing drops the messages still in the event queue; done is delivered inside `close`, or just
/// after the handler when the handler itself closes.
steps close_drops_queued() {
    log("-- closed from outside");
    line_receiver port;
    auto sender = port.sender();
    auto subscription = log_all(port);
    co_await turn();

    sender.send("a");
    subscription.close();
    log("close returned");
    attempt("second close", [&] { subscription.close(); });
    attempt("send after close", [&] { sender.send("b"); });
    co_await turn();

    log("-- closed by its handler");
    port = line_receiver();
    sender = port.sender();
    auto const close_at_once = [&subscription](std::string const& line) {
        log("got " + line);
        iso::schedule_microtask(logs("microtask"));
        subscription.close();
        log("close returned");
    };
    subscription = std::move(port).listen(close_at_once, logs("done"));
    send_each(sender, {"a", "b"});
    co_await turn();
}

/// Messages that have left the event queue for the port's buffer survive `close`, and are delivered
/// before done.
steps close_keeps_buffered() {
    log("-- not yet listening");
    line_receiver port;
    port.sender().send("buffered");
    co_await turn();

    port.sender().send("queued");
    port.close();
    log_all(port);
    log("listen returned");
    co_await turn();

    log("-- subscription paused");
    port = line_receiver();
    auto const sender = port.sender();
    auto const subscription = log_all(port);
    subscription.pause();
    sender.send("buffered");
    co_await turn();

    sender.send("queued");
    subscription.close();
    co_await turn();

    log("resume");
    subscription.resume();
    co_await turn();
}

/// Cancelling, or taking the first message, closes the port without a done event; receiving fails
/// on a port that closes empty.
steps cancel_and_first_close() {
    log("-- cancel");
    child cancels([](out_port out) {
        line_receiver port;
        auto const sender = port.sender();
        auto const subscription = std::make_shared<iso::subscription>();
        auto const cancel_at_once = [out, subscription](std::string const& line) {
            out.send("got " + line);
            subscription->cancel();
        };
        *subscription = std::move(port).listen(cancel_at_once, sends(out, "done"));
        send_each(sender, {"a", "b"});
    });
    co_await cancels.join();

    log("-- first");
    child takes_first([](out_port out) -> steps {
        line_receiver port;
        send_each(port.sender(), {"a", "b"});
        std::string const line = co_await first(port);
        out.send("first is " + line);
    });
    co_await takes_first.join();

    log("-- first of nothing");
    line_receiver empty;
    empty.close();
    try {
        co_await first(empty);
        log("value");
    } catch (boost::system::system_error const&) {
        log("failed");
    }
}

/// A raw port looks up its handler at delivery, and loses any message that is delivered while it
/// has none.
steps raw_port_handler() {
    auto const port = iso::open_port<std::string>();
    port.sender().send("lost");
    co_await turn();

    send_each(port.sender(), {"a", "b", "c"});
    auto const second_handler = [port](std::string const& line) {
        log("second handler got " + line);
        port.set_handler(nullptr);
    };
    port.set_handler([port, second_handler](std::string const& line) {
        log("first handler got " + line);
        port.set_handler(second_handler);
    });
    co_await turn();

    port.sender().send("d");
    line_receiver wrapped(port);
    auto const subscription = log_all(wrapped);
    co_await turn();
    subscription.close();
}

/// Send ports and capabilities keep their identity through other isolates, and after the port has
/// closed.
steps send_port_identity() {
    using identities = std::pair<out_port, iso::capability>;

    child echo([](out_port out) -> steps {
        iso::receive_port<identities> port;
        out.send(parcel::of(port.sender()));
        identities const received = co_await first(port);
        received.first.send("through the forwarded port");
        out.send(parcel::of(received));
    });
    inbox target;
    iso::capability const original;
    auto const to_echo = co_await echo.take<iso::send_port<identities>>();
    to_echo.send(identities(target.port(), original));
    co_await target.until("through the forwarded port");

    identities const returned = co_await echo.take<identities>();
    auto const& [port, token] = returned;
    std::hash<out_port> const hash;
    log("equals the original: " + yes_no(port == target.port()));
    log("same hash: " + yes_no(hash(port) == hash(target.port())));
    log("equals another port: " + yes_no(port == echo.port()));
    log("capability equals the original: " + yes_no(token == original));
    log("capability equals a new one: " + yes_no(token == iso::capability{}));
    target.close();
    log("equal after close: " + yes_no(port == target.port()));
    co_await echo.join();
}

/// All ports of an isolate share one queue, so one sender's messages keep their order across ports.
steps order_across_ports() {
    using port_pair = std::pair<iso::send_port<int>, iso::send_port<int>>;

    child subject([](out_port out) {
        auto const reports = [&out](std::string const& side) {
            return [out, side](int number) { out.send(side + " " + std::to_string(number)); };
        };
        auto const left = iso::open_port<int>(reports("left"));
        iso::receive_port<int> right;
        port_pair const senders(left.sender(), right.sender());
        std::move(right).listen(reports("right"));
        out.send(parcel::of(senders));
    });
    port_pair const senders = co_await subject.take<port_pair>();
    auto const& [left, right] = senders;

    int number = 0;
    for (auto const* const port : {&right, &left, &left, &right, &right, &left}) {
        port->send(++number);
    }
    co_await subject.until("left 6");
    subject.isolate.kill();
    co_await subject.join();
}

// Messages

template <class List>
std::string spaced(List const& numbers) {
    std::string text;
    for (std::size_t index = 0; index < numbers.size(); ++index) {
        text += (index == 0 ? "" : " ") + numbers[index].to_string();
    }
    return text;
}

/// A message is deeply copied during `send`, even to a port of the same isolate.
steps copy_at_send() {
    iso::receive_port<iso::value> port;
    iso::value original = iso::value::map{};
    auto inner = original.set("inner", iso::value::list_of(1));
    port.sender().send(original);
    inner.push_back(2);
    port.sender().send(original);

    iso::value earlier = co_await port.async_receive();
    iso::value later = co_await port.async_receive();
    earlier["inner"].push_back(9);
    log("first: " + spaced(earlier["inner"]));
    log("second: " + spaced(later["inner"]));
    log("original: " + spaced(inner));
}

steps describe_shape(out_port out) {
    iso::receive_port<iso::value> port;
    out.send(parcel::of(port.sender()));
    iso::value root = co_await first(port);
    out.send("shared part is one object: " + yes_no(root[0].is_same(root[1])));
    out.send("equal part is one object: " + yes_no(root[0].is_same(root[2])));
    out.send("cycle leads to the root: " + yes_no(root[3]["up"].is_same(root)));
    root[0].push_back(2);
    out.send("seen through the other path: " + spaced(root[1]));
}

/// Within one message, shared parts stay shared, equal but distinct parts stay distinct, and cycles
/// stay cycles.
steps copy_keeps_shape() {
    child subject(describe_shape);
    iso::value root = iso::value::list{};
    auto const shared = root.push_back(iso::value::list_of(1));
    root.push_back(shared);
    root.push_back(iso::value::list_of(1));
    root.push_back(iso::value::map{}).set("up", root.root());

    auto const port = co_await subject.take<iso::send_port<iso::value>>();
    port.send(root);
    co_await subject.join();
    log("sender still has: " + spaced(shared));
}

/// Transferable bytes are copied on creation and usable once: materializing or sending them spends
/// the sender's handle.
steps transferable_once() {
    iso::receive_port<iso::transferable_bytes> port;
    std::vector<unsigned char> head{1, 2};
    std::vector<unsigned char> const tail{3};
    iso::transferable_bytes data(head, tail);
    head[0] = 9;
    attempt("send", [&] { port.sender().send(data); });
    attempt("send again", [&] { port.sender().send(data); });
    attempt("materialise after send", [&] { std::ignore = data.materialize(); });

    iso::transferable_bytes received = co_await port.async_receive();
    std::string line = "received:";
    for (std::byte const each : received.materialize()) {
        line += " " + std::to_string(std::to_integer<int>(each));
    }
    log(line);
    attempt("materialise again", [&] { std::ignore = received.materialize(); });
    attempt("send after materialise", [&] { port.sender().send(received); });
}

template <class Message>
void log_verdict(std::string const& label) {
    log(label + (iso::sendable<Message> ? ": ok" : ": refused at compile time"));
}

/// A receive port anywhere in a message makes it unsendable. The calls would not compile, so this
/// asks the concept that they check.
steps unsendable() {
    inbox delivered;
    log_verdict<line_receiver>("send");
    log_verdict<std::pair<std::string, std::vector<line_receiver>>>("send nested");
    log_verdict<std::vector<line_receiver>>("exit");
    log_verdict<std::vector<line_receiver>>("spawn");
    delivered.port().send("first delivery");
    co_await delivered.until("first delivery");
}

}  // namespace

scenario_list port_scenarios() {
    return {
        {"buffer_until_listen", buffer_until_listen},
        {"second_listen", second_listen},
        {"subscription_pause", subscription_pause},
        {"close_drops_queued", close_drops_queued},
        {"close_keeps_buffered", close_keeps_buffered},
        {"cancel_and_first_close", cancel_and_first_close},
        {"raw_port_handler", raw_port_handler},
        {"send_port_identity", send_port_identity},
        {"order_across_ports", order_across_ports},
    };
}

scenario_list message_scenarios() {
    return {
        {"copy_at_send", copy_at_send},
        {"copy_keeps_shape", copy_keeps_shape},
        {"unsendable", unsendable},
        {"transferable_once", transferable_once},
    };
}

}  // namespace conformance
