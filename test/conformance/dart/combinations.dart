/// Where two or more rules meet. Each function is the entry of a child isolate.
library;

import 'dart:async';
import 'dart:isolate';

import 'support.dart';

typedef Entry = void Function(SendPort out);

Future<void> main(List<String> args) => runScenarios({
  'batch_pause': resumed(batchPause),
  'batch_error': tolerant(batchError),
  'batch_guarded_error': watched(batchGuardedError),
  'batch_microtask_error': tolerant(batchMicrotaskError),
  'batch_cancel_and_add': watched(batchCancelAndAdd),
  'batch_exit': watched(batchExit),
  'overdue_error': tolerant(overdueError),
  'overdue_kill': watched(overdueKill),
  'zero_period': watched(zeroPeriod),
  'guarded_microtask_exit': watched(guardedMicrotaskExit),
  'guard_kills_now': watched(guardKillsNow),
  'guard_kills_later': watched(guardKillsLater),
  'guard_pauses': resumed(guardPauses),
  'guard_throws_fatal': watched(guardThrows),
  'guard_throws_tolerated': tolerant(guardThrows),
  'guard_schedules': watched(guardSchedules),
  'bound_throws_in_root': tolerant(boundThrowsInRoot),
  'guarded_close_buffered': watched(guardedCloseBuffered),
  'nested_hooks': watched(nestedHooks),
  'hook_throws': watched(hookThrows),
  'hook_runs_inline': watched(hookRunsInline),
  'hook_resumes_subscription': watched(hookResumesSubscription),
  'hook_sees_flush': watched(hookSeesFlush),
  'listener_error_buffered': tolerant(listenerErrorBuffered),
  'listener_error_then_done': watched(listenerErrorThenDone),
  'listener_pauses_itself': watched(listenerPausesItself),
  'listener_pauses_isolate': resumed(listenerPausesIsolate),
  'close_then_microtask': watched(closeThenMicrotask),
  'done_throws': watched(doneThrows),
  'close_right_after_listen': watched(closeRightAfterListen),
  'close_right_after_resume': watched(closeRightAfterResume),
  'two_buffers': watched(twoBuffers),
  'weak_port_chain': watched(weakPortChain),
  'weak_port_revived': watched(weakPortRevived),
  'last_ping': watched(lastPing),
  'kill_then_error': tolerant(killThenError),
  'fatal_toggled_by_self': watched(fatalToggledBySelf),
  'error_listener_added_by_self': tolerant(errorListenerAddedBySelf),
}, args);

/// Logs what [entry] does until its isolate has exited.
Scenario watched(Entry entry) =>
    () async => (await Child.spawn(entry)).join();

/// The same, with errors that are not fatal.
Scenario tolerant(Entry entry) =>
    () async => (await Child.spawn(entry, errorsAreFatal: false)).join();

/// The same, for an entry that calls [pauseSelf] and later says "settled".
Scenario resumed(Entry entry) => () async {
  final child = await Child.spawn(entry);
  final token = await child.take<Capability>();
  await child.until('settled');
  await child.probe();
  log('resume');
  child.isolate.resume(token);
  await child.join();
};

void pauseSelf(SendPort out) => out.send(Isolate.current.pause());

void pingLater(SendPort out) => Isolate.current.ping(
  out,
  response: 'deferred ping',
  priority: Isolate.beforeNextEvent,
);

void Function() sends(SendPort out, String line) =>
    () => out.send(line);

void guarded(SendPort out, void Function() body) =>
    runZonedGuarded(body, (error, _) => out.send('zone caught $error'));

/// Makes [callbacks] timers that are due together.
void batch(List<void Function()> callbacks) {
  for (final callback in callbacks) {
    Timer(ms(1), callback);
  }
  block(10);
}

/// Calls [then] with a port that has [lines] in its buffer.
void buffered(List<String> lines, void Function(ReceivePort) then) {
  final port = ReceivePort();
  lines.forEach(port.sendPort.send);
  post(() => then(port));
}

StreamSubscription<Object?> report(SendPort out, ReceivePort port) =>
    port.listen((m) => out.send('got $m'), onDone: sends(out, 'done'));

/// A zone whose [hook] is given each microtask, and a way to pass it on.
Zone hooked(void Function(void Function() task, void Function() pass) hook) =>
    Zone.current.fork(
      specification: ZoneSpecification(
        scheduleMicrotask: (self, parent, zone, task) =>
            hook(task, () => parent.scheduleMicrotask(zone, task)),
      ),
    );

// Timers

void batchPause(SendPort out) => batch([
  () {
    out.send('timer 1');
    post(sends(out, 'message'));
    pauseSelf(out);
  },
  () {
    out.send('timer 2');
    scheduleMicrotask(sends(out, 'settled'));
  },
]);

void failingBatch(SendPort out, void Function() fail) => batch([
  () {
    post(sends(out, 'message'));
    pingLater(out);
    fail();
  },
  sends(out, 'timer 2'),
  sends(out, 'timer 3'),
]);

void failWithMicrotask(SendPort out) {
  scheduleMicrotask(sends(out, 'microtask'));
  throw Failure('boom');
}

void batchError(SendPort out) =>
    failingBatch(out, () => failWithMicrotask(out));

void batchGuardedError(SendPort out) => guarded(out, () => batchError(out));

void batchMicrotaskError(SendPort out) =>
    failingBatch(out, () => scheduleMicrotask(() => failWithMicrotask(out)));

void batchCancelAndAdd(SendPort out) {
  late final Timer second;
  Timer(ms(1), () {
    out.send('timer 1');
    Timer.run(sends(out, 'zero-delay timer'));
    post(sends(out, 'message'));
    scheduleMicrotask(second.cancel);
  });
  second = Timer(ms(1), sends(out, 'timer 2'));
  batch([sends(out, 'timer 3')]);
}

void batchExit(SendPort out) => batch([
  () => scheduleMicrotask(() => Isolate.exit(out, 'final message')),
  sends(out, 'timer 2'),
]);

void overdueError(SendPort out) {
  batch([() => failWithMicrotask(out), sends(out, 'timer 2')]);
  Timer.run(sends(out, 'zero-delay timer'));
}

void overdueKill(SendPort out) {
  batch([Isolate.current.kill, sends(out, 'timer 2')]);
  Timer.run(sends(out, 'zero-delay timer 1'));
  Timer.run(sends(out, 'zero-delay timer 2'));
}

void zeroPeriod(SendPort out) {
  var calls = 0;
  Timer.periodic(Duration.zero, (timer) {
    out.send('call ${++calls}, tick ${timer.tick}');
    post(sends(out, 'message from the call'));
    scheduleMicrotask(() => post(sends(out, 'message from its microtask')));
    if (calls == 2) timer.cancel();
  });
}

// Guards

void guardedMicrotaskExit(SendPort out) => guarded(out, () {
  scheduleMicrotask(() => Isolate.exit(out, 'final message'));
  scheduleMicrotask(sends(out, 'later microtask'));
  throw Failure('body');
});

void failUnderGuard(SendPort out, void Function() react) {
  post(sends(out, 'message'));
  scheduleMicrotask(sends(out, 'settled'));
  runZonedGuarded(() => throw Failure('body'), (error, _) {
    out.send('zone caught $error');
    react();
    out.send('guard ends');
  });
  out.send('entry ends');
}

void guardKillsNow(SendPort out) => failUnderGuard(
  out,
  () => Isolate.current.kill(priority: Isolate.immediate),
);

void guardKillsLater(SendPort out) => failUnderGuard(out, Isolate.current.kill);

void guardPauses(SendPort out) => failUnderGuard(out, () => pauseSelf(out));

void guardThrows(SendPort out) =>
    failUnderGuard(out, () => throw Failure('guard'));

void guardSchedules(SendPort out) => guarded(out, () {
  runZonedGuarded(() => throw Failure('body'), (error, _) {
    out.send('inner caught $error');
    Timer.run(() => throw Failure('timer'));
    scheduleMicrotask(() => throw Failure('microtask'));
  });
});

void boundThrowsInRoot(SendPort out) {
  final fail = Zone.current.bindUnaryCallbackGuarded(
    (String text) => throw Failure(text),
  );
  scheduleMicrotask(sends(out, 'microtask'));
  fail('one');
  fail('two');
  out.send('entry ends');
}

void guardedCloseBuffered(SendPort out) => buffered(['a', 'b'], (port) {
  guarded(out, () {
    port.listen((m) {
      port.close();
      scheduleMicrotask(sends(out, 'microtask after $m'));
      throw Failure('$m');
    }, onDone: () => throw Failure('done'));
  });
  port.sendPort.send('queued');
});

// Microtask hooks

void nestedHooks(SendPort out) {
  Zone announcing(String name) => hooked((_, pass) {
    out.send('$name hook');
    pass();
  });

  announcing('outer').run(() {
    announcing('inner').run(() {
      scheduleMicrotask(() {
        out.send('first');
        scheduleMicrotask(sends(out, 'second'));
      });
    });
    scheduleMicrotask(sends(out, 'third'));
  });
}

void hookThrows(SendPort out) => guarded(out, () {
  hooked((_, _) => throw Failure('hook')).run(() {
    out.send(attempt('schedule', () => scheduleMicrotask(sends(out, 'task'))));
  });
});

void hookRunsInline(SendPort out) => guarded(out, () {
  hooked((task, _) => task()).run(() {
    scheduleMicrotask(() => failWithMicrotask(out));
    out.send('body ends');
  });
});

void hookResumesSubscription(SendPort out) => buffered(['a', 'b'], (port) {
  final subscription = report(out, port)..pause();
  port.close();
  post(() {
    hooked((_, pass) {
      Zone.root.run(subscription.resume);
      pass();
    }).run(() => scheduleMicrotask(sends(out, 'task')));
  });
});

void hookSeesFlush(SendPort out) => buffered(['a', 'b'], (port) {
  hooked((_, pass) {
    out.send('hook');
    pass();
  }).run(() => report(out, port));
  post(port.close);
});

// Listeners

void listenerErrorBuffered(SendPort out) => buffered(['a', 'b'], (port) {
  port.listen((m) {
    scheduleMicrotask(sends(out, 'microtask after $m'));
    throw Failure('$m');
  }, onDone: sends(out, 'done'));
  post(port.close);
});

void listenerErrorThenDone(SendPort out) {
  final port = ReceivePort();
  port.listen((m) {
    port.close();
    failWithMicrotask(out);
  }, onDone: sends(out, 'done'));
  port.sendPort.send('a');
}

void listenerPausesItself(SendPort out) => buffered(['a', 'b'], (port) {
  late final StreamSubscription<Object?> subscription;
  subscription = port.listen((m) {
    out.send('got $m');
    subscription.pause();
    subscription.resume();
    scheduleMicrotask(sends(out, 'microtask after $m'));
  }, onDone: sends(out, 'done'));
  post(port.close);
});

void listenerPausesIsolate(SendPort out) => buffered(['a', 'settled'], (port) {
  port.listen((m) {
    if (m == 'a') pauseSelf(out);
    out.send(m);
  }, onDone: sends(out, 'done'));
  port.sendPort.send('queued');
  post(port.close);
});

void closeThenMicrotask(SendPort out) {
  void listen(ReceivePort port) => port.listen((m) {
    port.close();
    scheduleMicrotask(sends(out, 'microtask after $m'));
  }, onDone: sends(out, 'done'));

  final port = ReceivePort();
  listen(port);
  port.sendPort.send('direct');
  buffered(['buffered'], listen);
}

void doneThrows(SendPort out) {
  final port = ReceivePort();
  port.listen(null, onDone: () => failWithMicrotask(out));
  post(() {
    port.close();
    out.send('close returned');
  });
}

void closeRightAfterListen(SendPort out) {
  final port = ReceivePort();
  scheduleMicrotask(sends(out, 'microtask'));
  report(out, port);
  port.close();
  out.send('close returned');
}

void closeRightAfterResume(SendPort out) {
  final port = ReceivePort();
  final subscription = report(out, port)..pause();
  scheduleMicrotask(sends(out, 'earlier microtask'));
  port.close();
  subscription.resume();
  scheduleMicrotask(sends(out, 'later microtask'));
  out.send('resume returned');
}

void twoBuffers(SendPort out) => buffered(['a', 'b', 'c'], (left) {
  buffered(['x', 'y'], (right) {
    left.close();
    right.close();
    final subscription = report(out, left);
    report(out, right);
    scheduleMicrotask(() => scheduleMicrotask(subscription.cancel));
  });
});

// Endings

void weakPortChain(SendPort out) {
  final weak = RawReceivePort()..keepIsolateAlive = false;
  weak.handler = (int count) {
    out.send('weak port got $count');
    if (count < 3) scheduleMicrotask(() => weak.sendPort.send(count + 1));
  };
  weak.sendPort.send(1);
}

void weakPortRevived(SendPort out) {
  final weak = RawReceivePort()..keepIsolateAlive = false;
  weak.handler = (String m) {
    out.send('weak port got $m');
    if (m == 'first') Timer(ms(5), () => weak.sendPort.send('second'));
  };
  weak.sendPort.send('first');
}

void lastPing(SendPort out) {
  pingLater(out);
  out.send('entry ends');
}

void killThenError(SendPort out) {
  post(sends(out, 'message'));
  Isolate.current.kill();
  failWithMicrotask(out);
}

void fatalToggledBySelf(SendPort out) {
  post(() {
    Isolate.current.setErrorsFatal(true);
    throw Failure('second');
  });
  post(sends(out, 'too late'));
  Isolate.current.setErrorsFatal(false);
  throw Failure('first');
}

void errorListenerAddedBySelf(SendPort out) {
  final port = RawReceivePort((List<Object?> e) => out.send('heard ${e[0]}'))
    ..keepIsolateAlive = false;
  post(() {
    Isolate.current.removeErrorListener(port.sendPort);
    throw Failure('second');
  });
  Isolate.current.addErrorListener(port.sendPort);
  throw Failure('first');
}
