// How isolates start, what keeps them alive, how they fail, and how they end.

#include "support.hpp"

#include <boost/asio/post.hpp>
#include <boost/asio/use_awaitable.hpp>

namespace conformance {

namespace {

// Lifecycle

/// The entry is an ordinary event: a before-next-event ping goes ahead of it, and its microtasks
/// run before any event that it queues.
steps entry_is_first_event() {
    auto const entry = [](out_port out) {
        out.send("entry begins");
        post(sends(out, "message"));
        iso::schedule_microtask(sends(out, "microtask"));
        out.send("entry ends");
    };
    child subject(entry, {.paused = true});
    subject.isolate.ping(subject.port(), "ping", before_next_event);
    subject.start();
    co_await subject.join();
}

/// An isolate spawned paused answers control, but runs its entry only when resumed with its own
/// pause capability.
steps spawn_paused() {
    child subject([](out_port out) { out.send("entry"); }, {.paused = true});
    co_await subject.probe();

    log("resume with a new capability");
    subject.isolate.resume(iso::capability{});
    co_await subject.probe();

    log("resume with the pause capability");
    subject.start();
    co_await subject.join();
}

iso::isolate_local<int> const variable;

std::string describe_state(std::vector<std::string> const& items) {
    std::string text = "items";
    for (std::string const& item : items) {
        text += " " + item;
    }
    return text + ", variable " + std::to_string(*variable);
}

/// The arguments are copied during the call, and isolate-local variables start afresh in the child.
steps spawn_state_is_private() {
    auto const entry = [](out_port const& out, std::vector<std::string> own) {
        out.send("child sees " + describe_state(own));
        own.emplace_back("child");
        *variable = 99;
    };
    inbox heard;
    std::vector<std::string> items{"a"};
    *variable = 7;
    iso::spawn({.on_exit = heard.port()}, entry, heard.port(), items);
    items.emplace_back("parent");
    co_await heard.until("exit");
    log("parent sees " + describe_state(items));
}

/// The name is visible inside the isolate and through any handle to it.
steps debug_name() {
    child subject([](out_port out) { out.send("inside: " + iso::this_isolate::handle().name()); },
                  {.name = "alpha", .paused = true});
    log("outside: " + subject.isolate.name());
    log("bare handle: " + iso::isolate(subject.isolate.control_port()).name());
    subject.start();
    co_await subject.join();
}

/// Suspends for ever, on a port that keeps nothing alive.
steps wait_for_ever(line_port out) {
    auto const weak = iso::open_port<std::string>();
    weak.keep_alive(false);
    iso::receive_port<std::string> port(weak);
    co_await port.async_receive();
    out.send("unfinished coroutine");
}

/// Open ports, active timers and suspended coroutines keep an isolate alive; closed ports and
/// cancelled timers do not.
steps exit_when_idle() {
    log("-- nothing live");
    child idle([](out_port out) {
        iso::receive_port<std::string>().close();
        iso::after(never, sends(out, "cancelled timer")).cancel();
    });
    co_await idle.join();

    log("-- a timer");
    child timed([](out_port out) { iso::after(30ms, sends(out, "timer")); });
    co_await timed.join();

    log("-- a port that nobody listens to");
    child open([](out_port out) {
        iso::open_port<std::string>();
        out.send("entry ends");
    });
    co_await open.until("entry ends");
    co_await open.probe();
    open.isolate.kill();
    co_await open.join();

    log("-- a suspended coroutine");
    child suspended([](out_port out) {
        iso::launch([out] { return wait_for_ever(out); });
        out.send("entry ends");
    });
    co_await suspended.until("entry ends");
    co_await suspended.probe();
    suspended.isolate.kill();
    co_await suspended.join();
}

/// A port with keep-alive off still receives while the isolate lives, and the queue is emptied
/// before the isolate decides to exit.
steps keep_alive_false() {
    log("-- already queued");
    child queued([](out_port out) {
        auto const weak = iso::open_port<std::string>(
            [out](std::string const& line) { out.send("weak port got " + line); });
        out.send("default: " + yes_no(weak.keep_alive()));
        weak.keep_alive(false);
        send_each(weak.sender(), {"a", "b"});
    });
    co_await queued.join();

    log("-- switched off, on, and off again");
    child switched([](out_port out) {
        auto const port = iso::open_port<std::string>();
        port.set_handler([port, out](std::string const& line) {
            out.send("got " + line);
            port.keep_alive(false);
        });
        port.keep_alive(false);
        port.keep_alive(true);
        out.send(parcel::of(port.sender()));
    });
    auto const port = co_await switched.take<line_port>();
    co_await switched.probe();
    port.send("c");
    co_await switched.join();
}

struct logs_response {
    void operator()(std::string const& response) const { log(name + " got " + response); }
    void operator()(iso::exit_notice const&) const { log(name + " got nothing"); }

    std::string name;
};

/// Exit listeners are keyed by port and told in the order first added: adding again replaces the
/// response, and one removal undoes any number of adds.
steps exit_listeners() {
    auto const open = [](char const* name) {
        return iso::open_port<std::string, iso::exit_notice>(logs_response{name});
    };
    auto const a = open("a");
    auto const b = open("b");
    auto const c = open("c");
    auto const d = open("d");
    inbox last;

    auto const isolate = iso::spawn({.paused = true}, [] {});
    isolate.add_exit_listener(a.sender(), "first");
    isolate.add_exit_listener(b.sender());
    isolate.add_exit_listener(c.sender(), "removed");
    isolate.add_exit_listener(c.sender(), "removed");
    isolate.add_exit_listener(a.sender(), "second");
    isolate.add_exit_listener(last.port());
    isolate.remove_exit_listener(c.sender());
    isolate.remove_exit_listener(d.sender());
    isolate.resume(*isolate.pause_capability());
    co_await last.until("exit");

    a.close();
    b.close();
    c.close();
    d.close();
}

/// Messages and control requests to a dead isolate neither fail nor get an answer, but a late exit
/// listener is told, once.
steps dead_isolate_is_silent() {
    child worker = co_await spawn_worker();
    worker.commands.send("stop");
    co_await worker.until("exit");

    attempt("send", [&] { worker.commands.send("late"); });
    attempt("ping", [&] { worker.isolate.ping(worker.port(), "pong"); });
    attempt("add exit listener", [&] { worker.isolate.add_exit_listener(worker.port()); });
    attempt("pause", [&] { worker.isolate.pause(); });
    attempt("kill", [&] { worker.isolate.kill(); });

    co_await iso::async_sleep(50ms);
    worker.port().send("no answers");
    co_await worker.until("no answers");
}

/// A child does not keep its parent alive, and lives on after the parent exits.
steps parent_exit_leaves_child() {
    inbox orphan;
    child parent([](out_port out) {
        auto const port = iso::open_port<out_port>();
        port.set_handler([port](out_port const& target) {
            port.close();
            iso::spawn({.on_exit = target}, worker_main, target);
        });
        out.send(parcel::of(port.sender()));
    });
    auto const to_parent = co_await parent.take<iso::send_port<out_port>>();
    to_parent.send(orphan.port());

    log("-- parent");
    co_await parent.join();

    log("-- orphan");
    auto const commands = co_await orphan.take<line_port>();
    send_each(commands, {"a", "stop"});
    co_await orphan.until("exit");
}

struct sends_cleanup {
    ~sends_cleanup() { out.send("cleanup"); }

    line_port out;
};

/// Exiting sends the final message ahead of the exit notice, and abandons the rest of the event,
/// its microtasks, timers and open ports.
steps exit_with_final_message() {
    child subject([](out_port out) {
        iso::open_port<std::string>();
        iso::after(0ms, sends(out, "timer"));
        iso::schedule_microtask(sends(out, "microtask"));
        out.send("before exit");

        sends_cleanup const finally{out};
        try {
            iso::this_isolate::exit(out, "final message");
        } catch (...) {
            out.send("caught");
        }
    });
    co_await subject.join();
}

asio::awaitable<std::string> answer_later() {
    co_await iso::async_sleep(1ms);
    co_return "later";
}

int leave_leftovers(out_port const& out) {
    iso::this_isolate::handle().add_exit_listener(out);
    iso::open_port<std::string>();
    iso::after(0ms, sends(out, "timer"));
    iso::schedule_microtask(sends(out, "microtask"));
    return 1;
}

/// A computation yields its value, awaited if need be, and its isolate ends even though ports and
/// timers are still live.
steps run_value() {
    int const plain = co_await iso::async_compute([] { return 6 * 7; });
    log("plain: " + std::to_string(plain));

    std::string const awaited = co_await iso::async_compute(answer_later);
    log("awaited: " + awaited);

    std::string const name = co_await iso::async_compute(
        {.name = "beta"}, [] { return iso::this_isolate::handle().name(); });
    log("name: " + name);

    inbox heard;
    out_port const out = heard.port();
    int const result = co_await iso::async_compute(leave_leftovers, out);
    co_await heard.until("exit");
    log("with leftovers: " + std::to_string(result));
}

template <class Result>
steps log_outcome(std::string label, Result (*body)()) {
    try {
        int const result = co_await iso::async_compute(body);
        log(label + ": value " + std::to_string(result));
    } catch (iso::remote_error const& thrown) {
        bool const ours = thrown.what() == std::string_view("stray");
        log(label + ": remote error " + (ours ? "stray" : "without result"));
    } catch (boost::system::system_error const& thrown) {
        bool const cancelled = thrown.code() == asio::error::operation_aborted;
        log(label + ": " + (cancelled ? "waits until cancelled" : thrown.what()));
    } catch (failure const& thrown) {
        log(label + ": original error " + thrown.what());
    }
}

asio::awaitable<int> throw_after_await() {
    co_await turn();
    throw failure("delayed");
}

asio::awaitable<int> never_answer() {
    co_await wait_for_ever({});
    co_return 0;
}

asio::awaitable<int> throw_from_timer() {
    iso::after(0ms, [] { throw failure("stray"); });
    return never_answer();
}

/// A computation's own error is rethrown as it is, while an uncaught error or an exit is a remote
/// error. One that is suspended for ever keeps its isolate alive.
steps run_failures() {
    co_await log_outcome<int>("throws", []() -> int { throw failure("direct"); });
    co_await log_outcome("throws after await", throw_after_await);
    co_await log_outcome("timer throws", throw_from_timer);
    co_await log_outcome<int>("exits", []() -> int { iso::this_isolate::exit(); });

    auto const waiting = iso::launch([] { return log_outcome("runs out of work", never_answer); });
    co_await iso::async_sleep(50ms);
    waiting.cancel();
}

// Errors

[[noreturn]] void fail_with_work_pending(out_port out) {
    post(sends(out, "pending message"));
    iso::after(0ms, sends(out, "pending timer"));
    iso::schedule_microtask(sends(out, "pending microtask"));
    throw failure("boom");
}

std::function<void()> fails(out_port const& out) {
    return [out] { fail_with_work_pending(out); };
}

steps fail_everywhere(bool fatal) {
    std::vector<std::pair<std::string, void (*)(out_port)>> const places{
        {"entry", fail_with_work_pending},
        {"handler", [](out_port out) { post(fails(out)); }},
        {"timer", [](out_port out) { iso::after(1ms, fails(out)); }},
        {"microtask", [](out_port out) { iso::schedule_microtask(fails(out)); }},
    };
    for (auto const& [place, entry] : places) {
        log("-- " + place);
        child subject(entry, {.errors_are_fatal = fatal});
        co_await subject.join();
    }
}

/// A fatal error is reported before the exit notice, and nothing that was pending runs.
steps errors_fatal() {
    return fail_everywhere(true);
}

/// A non-fatal error is reported first, then the pending microtasks run, then the following events.
steps errors_not_fatal() {
    return fail_everywhere(false);
}

/// Error listeners are a set of ports: each hears an error once, in the order added, until it is
/// removed.
steps error_listeners() {
    child worker = co_await spawn_worker(false);
    std::vector<std::string> heard;
    auto const open = [&heard](std::string const& name) {
        return iso::open_port<iso::error_notice>([&heard, name](iso::error_notice const& notice) {
            heard.push_back(name + " heard " + notice.what);
        });
    };
    auto const a = open("a");
    auto const b = open("b");

    worker.isolate.add_error_listener(a.sender());
    worker.isolate.add_error_listener(b.sender());
    worker.isolate.add_error_listener(a.sender());
    send_each(worker.commands, {"throw one", "marker"});
    co_await worker.until("handled marker");

    worker.isolate.remove_error_listener(a.sender());
    send_each(worker.commands, {"throw two", "stop"});
    co_await worker.join();

    for (std::string const& line : heard) {
        log(line);
    }
    a.close();
    b.close();
}

/// Changing whether errors are fatal needs the terminate capability.
steps set_errors_fatal() {
    child worker = co_await spawn_worker();
    auto const control = worker.isolate.control_port();

    log("-- made non-fatal");
    worker.isolate.set_errors_fatal(false);
    send_each(worker.commands, {"throw one", "next"});
    co_await worker.until("handled next");

    log("-- made fatal without the capability");
    iso::isolate(control).set_errors_fatal(true);
    iso::isolate(control, std::nullopt, worker.isolate.pause_capability()).set_errors_fatal(true);
    send_each(worker.commands, {"throw two", "next"});
    co_await worker.until("handled next");

    log("-- made fatal");
    worker.isolate.set_errors_fatal(true);
    send_each(worker.commands, {"throw three", "next"});
    co_await worker.join();
}

void throw_on_first_tick(out_port out) {
    iso::every(1ms, [out, calls = 0](iso::timer& timer) mutable {
        out.send("call " + std::to_string(++calls));
        if (calls == 1) {
            throw failure("boom");
        }
        timer.cancel();
    });
}

/// A periodic timer keeps firing after a non-fatal error, and after one that a zone handles.
steps periodic_timer_error() {
    log("-- unguarded");
    child subject(throw_on_first_tick, {.errors_are_fatal = false});
    co_await subject.join();

    log("-- guarded");
    child in_zone([](out_port out) { guarded(out, [&] { throw_on_first_tick(out); }); });
    co_await in_zone.join();
}

steps fail_later(char const* text) {
    co_await asio::post(iso::this_isolate::executor(), asio::use_awaitable);
    throw failure(text);
}

steps catch_failure(line_port out) {
    try {
        co_await fail_later("handled");
    } catch (failure const& thrown) {
        out.send(std::string("caught ") + thrown.what());
    }
}

/// A coroutine that fails with nobody awaiting it is an uncaught error, raised in the event that
/// resumes it.
steps unawaited_error() {
    child subject([](out_port out) {
        iso::launch([out] { return catch_failure(out); });
        iso::schedule_microtask(sends(out, "earlier microtask"));
        iso::launch([] { return fail_later("ignored"); });
        iso::schedule_microtask(sends(out, "later microtask"));
        out.send("entry ends");
    });
    co_await subject.join();
}

}  // namespace

scenario_list lifecycle_scenarios() {
    return {
        {"entry_is_first_event", entry_is_first_event},
        {"spawn_paused", spawn_paused},
        {"spawn_state_is_private", spawn_state_is_private},
        {"debug_name", debug_name},
        {"exit_when_idle", exit_when_idle},
        {"keep_alive_false", keep_alive_false},
        {"exit_listeners", exit_listeners},
        {"dead_isolate_is_silent", dead_isolate_is_silent},
        {"parent_exit_leaves_child", parent_exit_leaves_child},
        {"exit_with_final_message", exit_with_final_message},
        {"run_value", run_value},
        {"run_failures", run_failures},
    };
}

scenario_list error_scenarios() {
    return {
        {"errors_fatal", errors_fatal},
        {"errors_not_fatal", errors_not_fatal},
        {"error_listeners", error_listeners},
        {"set_errors_fatal", set_errors_fatal},
        {"periodic_timer_error", periodic_timer_error},
        {"unawaited_error", unawaited_error},
    };
}

}  // namespace conformance
