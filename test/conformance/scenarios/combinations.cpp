// Where two or more rules meet: dart/combinations.dart, function for function.

#include "support.hpp"

#include <memory>

namespace conformance {

namespace {

using entry_point = void (*)(out_port);
using callback = std::function<void()>;

steps watch(entry_point body, bool errors_are_fatal) {
    child subject(body, {.errors_are_fatal = errors_are_fatal});
    co_await subject.join();
}

steps watch_and_resume(entry_point body) {
    child subject(body);
    auto const token = co_await subject.take<iso::capability>();
    co_await subject.until("settled");
    co_await subject.probe();
    log("resume");
    subject.isolate.resume(token);
    co_await subject.join();
}

/// Logs what `Body` does until its isolate has exited.
template <entry_point Body>
steps watched() {
    return watch(Body, true);
}

/// The same, with errors that are not fatal.
template <entry_point Body>
steps tolerant() {
    return watch(Body, false);
}

/// The same, for an entry that calls `pause_self` and later says "settled".
template <entry_point Body>
steps resumed() {
    return watch_and_resume(Body);
}

void microtask(callback task) {
    iso::schedule_microtask(std::move(task));
}

iso::timer after(iso::duration delay, callback action) {
    return iso::after(delay, std::move(action));
}

callback throws(std::string text) {
    return [text = std::move(text)] { throw failure(text); };
}

void pause_self(out_port const& out) {
    out.send(parcel::of(iso::this_isolate::handle().pause()));
}

void ping_later(out_port const& out) {
    iso::this_isolate::handle().ping(out, "deferred ping", before_next_event);
}

void kill_later() {
    iso::this_isolate::handle().kill();
}

callback exits(out_port const& out) {
    return [out] { iso::this_isolate::exit(out, "final message"); };
}

/// Makes `callbacks` timers that are due together.
void batch(std::initializer_list<callback> callbacks) {
    for (callback const& each : callbacks) {
        after(1ms, each);
    }
    block(10ms);
}

/// A receive port that callbacks can share, as they do in Dart.
class shared_port {
public:
    void send(std::string const& line) const { raw_.sender().send(line); }

    void close() const { raw_.close(); }

    callback closes() const {
        return [raw = raw_] { raw.close(); };
    }

    void listen(std::function<void(std::string const&)> on_message, callback on_done) const {
        state_->subscription =
            std::move(state_->port).listen(std::move(on_message), std::move(on_done));
    }

    iso::subscription subscription() const { return state_->subscription; }

private:
    struct state {
        iso::receive_port<std::string> port;
        iso::subscription subscription{};
    };

    iso::raw_receive_port<std::string> raw_ = iso::open_port<std::string>();
    std::shared_ptr<state> state_ =
        std::make_shared<state>(state{iso::receive_port<std::string>(raw_)});
};

/// Calls `then` with a port that has `lines` in its buffer.
void buffered(std::initializer_list<char const*> lines,
              std::function<void(shared_port const&)> then) {
    shared_port const port;
    for (char const* const line : lines) {
        port.send(line);
    }
    post([port, then = std::move(then)] { then(port); });
}

iso::subscription report(out_port const& out, shared_port const& port) {
    port.listen([out](std::string const& line) { out.send("got " + line); }, sends(out, "done"));
    return port.subscription();
}

void run_hooked(std::function<void(iso::microtask)> hook, callback body) {
    iso::zone::current().fork({.on_microtask = std::move(hook)}).run(std::move(body));
}

/// A hook that sends `line` and passes the microtask on.
std::function<void(iso::microtask)> announces(out_port const& out, std::string const& line) {
    return [out, line](iso::microtask task) {
        out.send(line);
        iso::schedule_microtask(std::move(task));
    };
}

// Timers

void batch_pause(out_port out) {
    auto const pauses = [out] {
        out.send("timer 1");
        post(sends(out, "message"));
        pause_self(out);
    };
    auto const follows = [out] {
        out.send("timer 2");
        microtask(sends(out, "settled"));
    };
    batch({pauses, follows});
}

void failing_batch(out_port const& out, callback const& fail) {
    auto const leader = [out, fail] {
        post(sends(out, "message"));
        ping_later(out);
        fail();
    };
    batch({leader, sends(out, "timer 2"), sends(out, "timer 3")});
}

callback fails_with_microtask(out_port const& out) {
    return [out] {
        microtask(sends(out, "microtask"));
        throw failure("boom");
    };
}

void batch_error(out_port out) {
    failing_batch(out, fails_with_microtask(out));
}

void batch_guarded_error(out_port out) {
    guarded(out, [&] { batch_error(out); });
}

void batch_microtask_error(out_port out) {
    failing_batch(out, [out] { microtask(fails_with_microtask(out)); });
}

void batch_cancel_and_add(out_port out) {
    auto const second = std::make_shared<iso::timer>();
    after(1ms, [out, second] {
        out.send("timer 1");
        after(0ms, sends(out, "zero-delay timer"));
        post(sends(out, "message"));
        microtask([second] { second->cancel(); });
    });
    *second = after(1ms, sends(out, "timer 2"));
    batch({sends(out, "timer 3")});
}

void batch_exit(out_port out) {
    batch({[out] { microtask(exits(out)); }, sends(out, "timer 2")});
}

void overdue_error(out_port out) {
    batch({fails_with_microtask(out), sends(out, "timer 2")});
    after(0ms, sends(out, "zero-delay timer"));
}

void overdue_kill(out_port out) {
    batch({kill_later, sends(out, "timer 2")});
    after(0ms, sends(out, "zero-delay timer 1"));
    after(0ms, sends(out, "zero-delay timer 2"));
}

void zero_period(out_port out) {
    iso::every(0ms, [out, calls = 0](iso::timer& timer) mutable {
        out.send("call " + std::to_string(++calls) + ", tick " + std::to_string(timer.tick()));
        post(sends(out, "message from the call"));
        microtask([out] { post(sends(out, "message from its microtask")); });
        if (calls == 2) {
            timer.cancel();
        }
    });
}

// Guards

void guarded_microtask_exit(out_port out) {
    guarded(out, [&] {
        microtask(exits(out));
        microtask(sends(out, "later microtask"));
        throw failure("body");
    });
}

void fail_under_guard(out_port const& out, callback const& react) {
    post(sends(out, "message"));
    microtask(sends(out, "settled"));
    iso::run_guarded(throws("body"), [out, react](std::exception_ptr const& error) {
        out.send("zone caught " + text_of(error));
        react();
        out.send("guard ends");
    });
    out.send("entry ends");
}

void guard_kills_now(out_port out) {
    fail_under_guard(out, [] { iso::this_isolate::handle().kill(immediate); });
}

void guard_kills_later(out_port out) {
    fail_under_guard(out, kill_later);
}

void guard_pauses(out_port out) {
    fail_under_guard(out, [out] { pause_self(out); });
}

void guard_throws(out_port out) {
    fail_under_guard(out, throws("guard"));
}

void guard_schedules(out_port out) {
    guarded(out, [&] {
        iso::run_guarded(throws("body"), [out](std::exception_ptr const& error) {
            out.send("inner caught " + text_of(error));
            after(0ms, throws("timer"));
            microtask(throws("microtask"));
        });
    });
}

void bound_throws_in_root(out_port out) {
    auto fail = iso::zone::current().bind([](char const* text) { throw failure(text); });
    microtask(sends(out, "microtask"));
    fail("one");
    fail("two");
    out.send("entry ends");
}

void guarded_close_buffered(out_port out) {
    buffered({"a", "b"}, [out](shared_port const& port) {
        auto const listener = [out, port](std::string const& line) {
            port.close();
            microtask(sends(out, "microtask after " + line));
            throw failure(line);
        };
        guarded(out, [&] { port.listen(listener, throws("done")); });
        port.send("queued");
    });
}

// Microtask hooks

void nested_hooks(out_port out) {
    run_hooked(announces(out, "outer hook"), [&] {
        run_hooked(announces(out, "inner hook"), [&] {
            microtask([out] {
                out.send("first");
                microtask(sends(out, "second"));
            });
        });
        microtask(sends(out, "third"));
    });
}

void hook_throws(out_port out) {
    auto const schedule = [&] {
        try {
            microtask(sends(out, "task"));
            out.send("schedule: ok");
        } catch (failure const&) {
            out.send("schedule: refused");
        }
    };
    guarded(out, [&] { run_hooked([](iso::microtask) { throw failure("hook"); }, schedule); });
}

void hook_runs_inline(out_port out) {
    auto const body = [&] {
        microtask(fails_with_microtask(out));
        out.send("body ends");
    };
    guarded(out, [&] { run_hooked([](iso::microtask task) { task(); }, body); });
}

void hook_resumes_subscription(out_port out) {
    buffered({"a", "b"}, [out](shared_port const& port) {
        auto const subscription = report(out, port);
        subscription.pause();
        port.close();

        auto const hook = [subscription](iso::microtask task) {
            iso::zone::root().run([&] { subscription.resume(); });
            iso::schedule_microtask(std::move(task));
        };
        post([out, hook] { run_hooked(hook, [&] { microtask(sends(out, "task")); }); });
    });
}

void hook_sees_flush(out_port out) {
    buffered({"a", "b"}, [out](shared_port const& port) {
        run_hooked(announces(out, "hook"), [&] { report(out, port); });
        post(port.closes());
    });
}

// Listeners

void listener_error_buffered(out_port out) {
    buffered({"a", "b"}, [out](shared_port const& port) {
        auto const listener = [out](std::string const& line) {
            microtask(sends(out, "microtask after " + line));
            throw failure(line);
        };
        port.listen(listener, sends(out, "done"));
        post(port.closes());
    });
}

void listener_error_then_done(out_port out) {
    shared_port const port;
    auto const listener = [out, port](std::string const&) {
        port.close();
        fails_with_microtask(out)();
    };
    port.listen(listener, sends(out, "done"));
    port.send("a");
}

void listener_pauses_itself(out_port out) {
    buffered({"a", "b"}, [out](shared_port const& port) {
        auto const listener = [out, port](std::string const& line) {
            out.send("got " + line);
            port.subscription().pause();
            port.subscription().resume();
            microtask(sends(out, "microtask after " + line));
        };
        port.listen(listener, sends(out, "done"));
        post(port.closes());
    });
}

void listener_pauses_isolate(out_port out) {
    buffered({"a", "settled"}, [out](shared_port const& port) {
        auto const listener = [out](std::string const& line) {
            if (line == "a") {
                pause_self(out);
            }
            out.send(line);
        };
        port.listen(listener, sends(out, "done"));
        port.send("queued");
        post(port.closes());
    });
}

void close_then_microtask(out_port out) {
    auto const listen = [out](shared_port const& port) {
        auto const listener = [out, port](std::string const& line) {
            port.close();
            microtask(sends(out, "microtask after " + line));
        };
        port.listen(listener, sends(out, "done"));
    };
    shared_port const direct;
    listen(direct);
    direct.send("direct");
    buffered({"buffered"}, listen);
}

void done_throws(out_port out) {
    shared_port const port;
    port.listen([](std::string const&) {}, fails_with_microtask(out));
    post([out, port] {
        port.close();
        out.send("close returned");
    });
}

void close_right_after_listen(out_port out) {
    shared_port const port;
    microtask(sends(out, "microtask"));
    report(out, port);
    port.close();
    out.send("close returned");
}

void close_right_after_resume(out_port out) {
    shared_port const port;
    auto const subscription = report(out, port);
    subscription.pause();
    microtask(sends(out, "earlier microtask"));
    port.close();
    subscription.resume();
    microtask(sends(out, "later microtask"));
    out.send("resume returned");
}

void two_buffers(out_port out) {
    buffered({"a", "b", "c"}, [out](shared_port const& left) {
        buffered({"x", "y"}, [out, left](shared_port const& right) {
            left.close();
            right.close();
            auto const subscription = report(out, left);
            report(out, right);
            microtask([subscription] { microtask([subscription] { subscription.cancel(); }); });
        });
    });
}

// Endings

void weak_port_chain(out_port out) {
    auto const weak = iso::open_port<int>();
    weak.keep_alive(false);
    weak.set_handler([out, weak](int count) {
        out.send("weak port got " + std::to_string(count));
        if (count < 3) {
            microtask([weak, count] { weak.sender().send(count + 1); });
        }
    });
    weak.sender().send(1);
}

void weak_port_revived(out_port out) {
    auto const weak = iso::open_port<std::string>();
    weak.keep_alive(false);
    weak.set_handler([out, weak](std::string const& line) {
        out.send("weak port got " + line);
        if (line == "first") {
            after(5ms, sends(weak.sender(), "second"));
        }
    });
    weak.sender().send("first");
}

void last_ping(out_port out) {
    ping_later(out);
    out.send("entry ends");
}

void kill_then_error(out_port out) {
    post(sends(out, "message"));
    kill_later();
    fails_with_microtask(out)();
}

void fatal_toggled_by_self(out_port out) {
    post([] {
        iso::this_isolate::handle().set_errors_fatal(true);
        throw failure("second");
    });
    post(sends(out, "too late"));
    iso::this_isolate::handle().set_errors_fatal(false);
    throw failure("first");
}

void error_listener_added_by_self(out_port out) {
    auto const port = iso::open_port<iso::error_notice>(
        [out](iso::error_notice const& notice) { out.send("heard " + notice.what); });
    port.keep_alive(false);
    post([port] {
        iso::this_isolate::handle().remove_error_listener(port.sender());
        throw failure("second");
    });
    iso::this_isolate::handle().add_error_listener(port.sender());
    throw failure("first");
}

}  // namespace

scenario_list combination_scenarios() {
    return {
        {"batch_pause", resumed<batch_pause>},
        {"batch_error", tolerant<batch_error>},
        {"batch_guarded_error", watched<batch_guarded_error>},
        {"batch_microtask_error", tolerant<batch_microtask_error>},
        {"batch_cancel_and_add", watched<batch_cancel_and_add>},
        {"batch_exit", watched<batch_exit>},
        {"overdue_error", tolerant<overdue_error>},
        {"overdue_kill", watched<overdue_kill>},
        {"zero_period", watched<zero_period>},
        {"guarded_microtask_exit", watched<guarded_microtask_exit>},
        {"guard_kills_now", watched<guard_kills_now>},
        {"guard_kills_later", watched<guard_kills_later>},
        {"guard_pauses", resumed<guard_pauses>},
        {"guard_throws_fatal", watched<guard_throws>},
        {"guard_throws_tolerated", tolerant<guard_throws>},
        {"guard_schedules", watched<guard_schedules>},
        {"bound_throws_in_root", tolerant<bound_throws_in_root>},
        {"guarded_close_buffered", watched<guarded_close_buffered>},
        {"nested_hooks", watched<nested_hooks>},
        {"hook_throws", watched<hook_throws>},
        {"hook_runs_inline", watched<hook_runs_inline>},
        {"hook_resumes_subscription", watched<hook_resumes_subscription>},
        {"hook_sees_flush", watched<hook_sees_flush>},
        {"listener_error_buffered", tolerant<listener_error_buffered>},
        {"listener_error_then_done", watched<listener_error_then_done>},
        {"listener_pauses_itself", watched<listener_pauses_itself>},
        {"listener_pauses_isolate", resumed<listener_pauses_isolate>},
        {"close_then_microtask", watched<close_then_microtask>},
        {"done_throws", watched<done_throws>},
        {"close_right_after_listen", watched<close_right_after_listen>},
        {"close_right_after_resume", watched<close_right_after_resume>},
        {"two_buffers", watched<two_buffers>},
        {"weak_port_chain", watched<weak_port_chain>},
        {"weak_port_revived", watched<weak_port_revived>},
        {"last_ping", watched<last_ping>},
        {"kill_then_error", tolerant<kill_then_error>},
        {"fatal_toggled_by_self", watched<fatal_toggled_by_self>},
        {"error_listener_added_by_self", tolerant<error_listener_added_by_self>},
    };
}

}  // namespace conformance
