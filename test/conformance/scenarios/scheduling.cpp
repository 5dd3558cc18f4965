// Pause, resume, kill and ping, the order of microtasks, messages and timers, and zones.

#include "support.hpp"

namespace conformance {

namespace {

// Control

/// Pauses form a set of resume capabilities: each distinct one must be resumed, a repeated one
/// counts once, and an early or unknown resume is forgotten.
steps pause_capabilities() {
    child worker = co_await spawn_worker();
    iso::capability const a;
    iso::capability const b;
    iso::capability const c;

    log("resume c, then pause with a, a, b and c");
    worker.isolate.resume(c);
    for (auto const token : {a, a, b, c}) {
        worker.isolate.pause(token);
    }
    send_each(worker.commands, {"one", "two", "stop"});

    log("resume with an unknown capability");
    worker.isolate.resume(iso::capability{});
    co_await worker.probe();

    log("resume a once and b twice");
    for (auto const token : {a, b, b}) {
        worker.isolate.resume(token);
    }
    co_await worker.probe();

    log("resume c");
    worker.isolate.resume(c);
    co_await worker.join();
}

/// Pause and resume both need the pause capability, and kill the terminate capability; ping needs
/// neither, and refusals are silent.
steps control_needs_capability() {
    child worker = co_await spawn_worker();
    iso::isolate const full = worker.isolate;
    iso::isolate const bare(full.control_port());
    iso::isolate const swapped(full.control_port(), full.terminate_capability(),
                               full.pause_capability());

    log("-- pause and kill");
    for (auto const* const handle : {&bare, &swapped}) {
        handle->pause();
        handle->kill();
        handle->kill(immediate);
    }
    bare.ping(worker.port(), "pong for the bare handle");
    worker.commands.send("one");
    co_await worker.until("handled one");

    log("-- resume");
    auto const token = full.pause();
    send_each(worker.commands, {"two", "stop"});
    bare.resume(token);
    swapped.resume(token);
    co_await worker.probe();

    log("resume with the full handle");
    full.resume(token);
    co_await worker.join();
}

steps probe_then_resume(child& subject, iso::capability token) {
    co_await subject.probe();
    log("resume");
    subject.isolate.resume(token);
    co_await subject.join();
}

/// A pause lets the current event and its microtasks finish, and holds back only the events after
/// it.
steps self_pause() {
    child subject([](out_port out) {
        post(sends(out, "next event"));
        iso::schedule_microtask(sends(out, "microtask"));
        out.send(parcel::of(iso::this_isolate::handle().pause()));
        out.send("after pause");
    });
    auto const token = co_await subject.take<iso::capability>();
    co_await subject.until("microtask");
    co_await probe_then_resume(subject, token);
}

/// Being paused does not keep an isolate alive: with no live port or timer it exits, dropping
/// whatever is queued.
steps paused_idle_isolate_exits() {
    child subject([](out_port out) {
        auto const weak = iso::open_port<std::string>(
            [out](std::string const& line) { out.send("weak port got " + line); });
        weak.keep_alive(false);
        weak.sender().send("a");
        iso::this_isolate::handle().pause();
        out.send("paused");
    });
    co_await subject.join();
}

/// A timer that falls due during a pause takes its place in the queue at that moment, and runs
/// after the resume.
steps timers_while_paused() {
    using port_and_token = std::pair<line_port, iso::capability>;

    child subject([](out_port out) {
        auto const port = iso::open_port<std::string>();
        port.set_handler([port, out](std::string const& line) {
            out.send("message " + line);
            if (line == "late") {
                port.close();
            }
        });
        port.sender().send("early");
        iso::after(5ms, sends(out, "timer"));
        out.send(parcel::of(port_and_token(port.sender(), iso::this_isolate::handle().pause())));
    });
    auto const paused = co_await subject.take<port_and_token>();
    co_await iso::async_sleep(100ms);
    paused.first.send("late");
    co_await probe_then_resume(subject, paused.second);
}

/// Periods missed during a pause give one callback, with the tick count jumping over them.
steps periodic_while_paused() {
    child subject([](out_port out) {
        iso::every(10ms, [out, calls = 0](iso::timer& timer) mutable {
            out.send("call " + std::to_string(++calls) +
                     ", tick at least 10: " + yes_no(timer.tick() >= 10));
            timer.cancel();
        });
        out.send(parcel::of(iso::this_isolate::handle().pause()));
    });
    auto const token = co_await subject.take<iso::capability>();
    co_await iso::async_sleep(150ms);
    co_await probe_then_resume(subject, token);
}

/// An immediate kill ends a paused isolate, while a before-next-event kill waits for the resume;
/// neither lets the backlog run.
steps kill_while_paused() {
    log("-- immediate");
    child worker = co_await spawn_worker();
    worker.isolate.pause();
    send_each(worker.commands, {"one", "two"});
    worker.isolate.kill(immediate);
    co_await worker.join();

    log("-- before next event");
    worker = co_await spawn_worker();
    auto const token = worker.isolate.pause();
    send_each(worker.commands, {"one", "two"});
    worker.isolate.kill(before_next_event);
    co_await probe_then_resume(worker, token);
}

void busy_with_backlog(out_port out) {
    post(sends(out, "backlog message"));
    iso::after(0ms, sends(out, "backlog timer"));
    iso::schedule_microtask([out] {
        out.send("microtask");
        iso::schedule_microtask(sends(out, "nested microtask"));
    });
    gate::hold(out);
    out.send("event ends");
}

/// A before-next-event kill, the default, lets the running event and all its microtasks finish,
/// then overtakes the backlog.
steps kill_after_current_event() {
    child subject(busy_with_backlog);
    gate const holding = co_await subject.take<gate>();
    subject.isolate.kill();
    holding.open();
    co_await subject.join();
}

/// An immediate ping is answered, and an immediate kill obeyed, at the checkpoints of an event that
/// never returns; no error is reported.
steps kill_busy_isolate() {
    child subject(busy_with_backlog);
    co_await subject.take<gate>();
    co_await subject.probe();
    subject.isolate.kill(immediate);
    co_await subject.join();
}

void kill_self(out_port const& out, iso::priority when) {
    post(sends(out, "next event"));
    iso::schedule_microtask(sends(out, "microtask"));
    out.send("before kill");
    iso::this_isolate::handle().kill(when);
    out.send("after kill");
}

/// An immediate self-kill never returns, while a before-next-event one finishes the event and its
/// microtasks.
steps self_kill() {
    log("-- immediate");
    child at_once([](out_port out) { kill_self(out, immediate); });
    co_await at_once.join();

    log("-- before next event");
    child later([](out_port out) { kill_self(out, before_next_event); });
    co_await later.join();
}

/// An immediate ping is answered even while paused, and inside the call when sent to oneself; a
/// before-next-event ping waits, then overtakes the backlog.
steps ping_priorities() {
    log("-- paused");
    child worker = co_await spawn_worker();
    auto const token = worker.isolate.pause();
    send_each(worker.commands, {"one", "stop"});
    worker.isolate.ping(worker.port(), "deferred", before_next_event);
    worker.isolate.ping(worker.port(), "immediate", immediate);
    co_await probe_then_resume(worker, token);

    log("-- self");
    child subject([](out_port out) {
        post(sends(out, "next event"));
        iso::schedule_microtask(sends(out, "microtask"));
        iso::this_isolate::handle().ping(out, "deferred", before_next_event);
        iso::this_isolate::handle().ping(out, "immediate", immediate);
        out.send("event ends");
    });
    co_await subject.join();
}

/// Immediate and before-next-event requests are each served in the order sent, and a kill discards
/// the before-next-event pings that are still waiting.
steps control_in_order() {
    log("-- before next event");
    child worker = co_await spawn_worker();
    auto const token = worker.isolate.pause();
    worker.commands.send("backlog");
    worker.isolate.ping(worker.port(), "deferred 1", before_next_event);
    worker.isolate.ping(worker.port(), "immediate 1");
    worker.isolate.ping(worker.port(), "deferred 2", before_next_event);
    worker.isolate.kill(before_next_event);
    worker.isolate.ping(worker.port(), "deferred 3", before_next_event);
    worker.isolate.ping(worker.port(), "immediate 2");
    worker.isolate.resume(token);
    co_await worker.join();

    log("-- immediate");
    worker = co_await spawn_worker();
    worker.isolate.pause();
    worker.isolate.ping(worker.port(), "deferred", before_next_event);
    worker.isolate.ping(worker.port(), "immediate");
    worker.isolate.kill(immediate);
    co_await worker.join();
}

void spin() {
    iso::schedule_microtask(spin);
}

/// Endless microtasks starve events and before-next-event requests, but immediate pings and kills
/// still get through.
steps microtask_starvation() {
    child subject([](out_port out) {
        iso::after(0ms, sends(out, "timer"));
        post(sends(out, "message"));
        spin();
        out.send("spinning");
    });
    co_await subject.until("spinning");
    subject.isolate.ping(subject.port(), "deferred", before_next_event);
    subject.isolate.kill(before_next_event);
    co_await subject.probe();

    log("kill immediately");
    subject.isolate.kill(immediate);
    co_await subject.join();
}

// The event loop

/// Microtasks, nested ones too, run first-in first-out after every event, and zero-delay timers
/// share the messages' queue in order of creation.
steps queue_order() {
    latch finished;
    iso::after(0ms, [&finished] {
        log("timer 1");
        iso::after(0ms, [&finished] {
            log("timer from timer 1");
            finished.open();
        });
        iso::schedule_microtask(logs("microtask from timer 1"));
    });
    post([] {
        log("message 1");
        iso::schedule_microtask(logs("microtask from message 1"));
    });
    iso::after(-5ms, logs("timer 2 with a negative delay"));
    post(logs("message 2"));
    iso::schedule_microtask([] {
        log("microtask 1");
        iso::schedule_microtask(logs("microtask from microtask 1"));
    });
    iso::schedule_microtask(logs("microtask 2"));
    log("body ends");
    co_await finished.wait();
}

steps ready() {
    co_return;
}

steps two_steps(std::string name) {
    log(name + " starts");
    co_await ready();
    log(name + " step 1");
    co_await ready();
    log(name + " step 2");
}

/// A launched coroutine starts at once, and neither awaiting what is ready nor returning to the
/// caller lets anything else run.
steps await_order() {
    iso::launch([]() -> steps {
        co_await two_steps("a");
        log("caller of a resumes");
    });
    iso::schedule_microtask(logs("microtask"));
    iso::launch([] { return two_steps("b"); });
    log("body ends");
    co_await turn();
}

/// Timers fire by deadline and then by creation, and an overdue timer goes ahead of a newer
/// zero-delay one.
steps timer_order() {
    log("-- equal delays");
    latch finished;
    auto const distant = iso::after(never, logs("distant"));
    for (int number = 1; number <= 5; ++number) {
        iso::after(5ms, logs("timer " + std::to_string(number)));
    }
    iso::after(10ms, [&finished] { finished.open(); });
    co_await finished.wait();
    distant.cancel();

    log("-- overdue");
    iso::after(0ms, logs("older zero-delay timer"));
    iso::after(1ms, logs("overdue timer"));
    block(10ms);
    iso::after(0ms, logs("newer zero-delay timer"));
    co_await turn();
}

/// Cancelling stops a timer that is already due or is running periodically, and a one-shot timer is
/// inactive inside its own callback.
steps timer_cancel() {
    latch finished;
    iso::timer second;
    iso::after(1ms, [&](iso::timer& self) {
        log("first fires, active: " + yes_no(self.active()) + ", tick " +
            std::to_string(self.tick()));
        log("second active: " + yes_no(second.active()));
        second.cancel();
        log("second active after cancel: " + yes_no(second.active()));
        finished.open();
    });
    second = iso::after(1ms, logs("second fires"));
    iso::after(0ms, logs("zero-delay timer fires")).cancel();
    block(10ms);
    co_await finished.wait();

    latch stopped;
    iso::every(1ms, [&stopped, calls = 0](iso::timer& self) mutable {
        if (++calls == 3) {
            self.cancel();
        }
        log("periodic call " + std::to_string(calls) + ", active: " + yes_no(self.active()));
        if (!self.active()) {
            stopped.open();
        }
    });
    co_await stopped.wait();
    co_await iso::async_sleep(20ms);
}

void kill_from_first_timer(out_port const& out, iso::duration delay) {
    iso::after(delay, [out] {
        out.send("timer 1 asks for a kill");
        iso::this_isolate::handle().kill(before_next_event);
        iso::schedule_microtask(sends(out, "microtask"));
    });
    iso::after(delay, sends(out, "timer 2"));
    block(10ms);
}

/// Delayed timers that are due together run as one event with microtasks between them, whereas each
/// zero-delay timer is an event of its own.
steps due_timers_share_an_event() {
    log("-- delayed");
    child delayed([](out_port out) { kill_from_first_timer(out, 1ms); });
    co_await delayed.join();

    log("-- zero delay");
    child undelayed([](out_port out) { kill_from_first_timer(out, 0ms); });
    co_await undelayed.join();
}

// Zones

/// A guarded zone takes the errors of its body, microtasks, timers and port listeners, so they are
/// neither reported nor fatal.
steps zone_guards_callbacks() {
    child subject([](out_port out) {
        auto const raw = iso::open_port<std::string>();
        iso::receive_port<std::string> port(raw);
        guarded(out, [&] {
            iso::after(0ms, [] { throw failure("timer"); });
            std::move(port).listen([raw](std::string const& line) {
                if (line == "message 2") {
                    raw.close();
                }
                throw failure(line);
            });
            send_each(raw.sender(), {"message 1", "message 2"});
            iso::schedule_microtask([] { throw failure("microtask"); });
            throw failure("body");
        });
        out.send("entry ends");
    });
    co_await subject.join();
}

using text_key = iso::zone_key<std::string>;

text_key const name_key;
text_key const a_key;
text_key const b_key;

std::string value_or(text_key const& key, char const* fallback) {
    return key.get() != nullptr ? *key.get() : fallback;
}

void run_with(iso::zone_options options, std::function<void()> body) {
    iso::zone::current().fork(std::move(options)).run(std::move(body));
}

/// A raw port's handler runs in the root zone wherever it was set, so its errors bypass the guard
/// unless the handler was bound to the zone.
steps zone_skips_raw_ports() {
    child subject([](out_port out) {
        auto const handler = [out](std::string const& name) {
            out.send(name + " handler in zone " + value_or(name_key, "root"));
            throw failure(name);
        };
        auto const guard = [out](std::exception_ptr const& error) {
            out.send("zone caught " + text_of(error));
        };
        run_with({.on_error = guard, .values = {name_key.with("guard")}}, [&] {
            iso::open_port<std::string>(iso::zone::current().bind(handler)).sender().send("bound");
            iso::open_port<std::string>(handler).sender().send("plain");
        });
    });
    co_await subject.join();
}

/// An error goes to the nearest guard, and a guard's own error to the next one out and finally to
/// the isolate.
steps zone_nested_guards() {
    child subject([](out_port out) {
        auto const body = [&out] {
            run_with({}, [] { iso::after(0ms, [] { throw failure("a"); }); });
            iso::after(0ms, [] { throw failure("b"); });
            iso::after(0ms, [] { throw failure("c"); });
            iso::after(0ms, sends(out, "too late"));
        };
        auto const inner = [out](std::exception_ptr const& error) {
            out.send("inner caught " + text_of(error));
            if (text_of(error) != "a") {
                throw failure(text_of(error) + " from inner");
            }
        };
        auto const outer = [out](std::exception_ptr const& error) {
            out.send("outer caught " + text_of(error));
            if (text_of(error) == "c from inner") {
                throw failure("c from outer");
            }
        };
        iso::run_guarded([&] { iso::run_guarded(body, inner); }, outer);
    });
    co_await subject.join();
}

void show_values(std::string const& where) {
    log(where + ": a=" + value_or(a_key, "none") + " b=" + value_or(b_key, "none"));
}

steps show_values_everywhere(iso::receive_port<bool>& port, iso::subscription& subscription) {
    auto const sender = port.sender();
    run_with({.values = {b_key.with("inner")}}, [&] {
        show_values("inner");
        iso::schedule_microtask([] { show_values("microtask"); });
        iso::after(0ms, [] { show_values("timer"); });
        subscription = std::move(port).listen([](bool) { show_values("listener"); });
    });
    sender.send(true);
    co_await turn();
    show_values("after await");

    child subject([](out_port out) { out.send("child: a=" + value_or(a_key, "none")); });
    co_await subject.join();
}

/// Zone values are inherited and shadowed, follow a callback from where it was registered, and do
/// not cross into a spawned isolate.
steps zone_values() {
    auto const creator = iso::zone::current().fork({.values = {a_key.with("creator")}});
    auto port = creator.run([] { return iso::receive_port<bool>(); });
    iso::subscription subscription;

    auto const outer =
        iso::zone::current().fork({.values = {a_key.with("outer"), b_key.with("outer")}});
    auto const inside = outer.run([&] { return show_values_everywhere(port, subscription); });
    co_await inside.async_join();
    show_values("outside");
    subscription.close();
}

/// A zone's microtask hook sees the requests of that zone and of nested ones, and may pass them on
/// or keep them to run later in their own zone.
steps zone_microtask_hook() {
    iso::microtask kept;
    bool keep = false;
    auto const hook = [&](iso::microtask task) {
        log(std::string("hook ") + (keep ? "keeps" : "forwards") + " a task of " +
            task.zone().run([] { return value_or(name_key, "root"); }));
        if (keep) {
            kept = std::move(task);
        } else {
            iso::schedule_microtask(std::move(task));
        }
    };
    auto const schedule = [](std::string const& label) {
        iso::schedule_microtask([label] { log(label + " runs in " + value_or(name_key, "root")); });
    };

    run_with({.on_microtask = hook, .values = {name_key.with("hooked")}}, [&] {
        schedule("a");
        keep = true;
        run_with({.values = {name_key.with("nested")}}, [&] { schedule("b"); });
    });
    schedule("c");
    co_await turn();
    log("run the kept task");
    kept();
}

}  // namespace

scenario_list control_scenarios() {
    return {
        {"pause_capabilities", pause_capabilities},
        {"control_needs_capability", control_needs_capability},
        {"self_pause", self_pause},
        {"paused_idle_isolate_exits", paused_idle_isolate_exits},
        {"timers_while_paused", timers_while_paused},
        {"periodic_while_paused", periodic_while_paused},
        {"kill_while_paused", kill_while_paused},
        {.name = "kill_after_current_event",
         .body = kill_after_current_event,
         .needs_threads = true},
        {.name = "kill_busy_isolate", .body = kill_busy_isolate, .needs_threads = true},
        {"self_kill", self_kill},
        {"ping_priorities", ping_priorities},
        {"control_in_order", control_in_order},
        {"microtask_starvation", microtask_starvation},
    };
}

scenario_list event_loop_scenarios() {
    return {
        {"queue_order", queue_order},
        {"await_order", await_order},
        {"timer_order", timer_order},
        {"timer_cancel", timer_cancel},
        {"due_timers_share_an_event", due_timers_share_an_event},
    };
}

scenario_list zone_scenarios() {
    return {
        {"zone_guards_callbacks", zone_guards_callbacks},
        {"zone_skips_raw_ports", zone_skips_raw_ports},
        {"zone_nested_guards", zone_nested_guards},
        {"zone_values", zone_values},
        {"zone_microtask_hook", zone_microtask_hook},
    };
}

}  // namespace conformance
