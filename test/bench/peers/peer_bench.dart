// Peer benchmarks for Dart 3 isolates. ../bench.hpp describes the workloads.
//
//   dart compile exe peer_bench.dart -o peer_bench
//   taskset -c 0-1 ./peer_bench WORKLOAD 2 [SCALE]
//
// The VM sizes its own thread pool, so THREADS is only a label: restrict the
// process to that many CPUs. Isolates are heavy, so skynet has 100,000 leaves,
// idle 2,000 isolates and compute 10,000 at scale 1.
import 'dart:async';
import 'dart:convert';
import 'dart:ffi';
import 'dart:io';
import 'dart:isolate';
import 'dart:math';
import 'dart:typed_data';

const ringActors = 1000, faninSenders = 100, bigActors = 120;
const timerActors = 1000, controlTrials = 3;

int triangle(int n) => n * (n + 1) ~/ 2;
int timerDelay(int actor, int k) => 1 + (actor + 7 * k) % 50;

/// The sequence of peers that isolate [self] pings in big; never itself.
class PeerPicker {
  PeerPicker(this.self) : state = self + 1;
  final int self;
  int state;
  int next() {
    state = (state * 1664525 + 1013904223) & 0xffffffff;
    return (self + 1 + (state >> 16) % (bigActors - 1)) % bigActors;
  }
}

// Isolates. Each opens a RawReceivePort, which costs less than a Stream.

typedef Setup = ({SendPort main, int index, int n});

void serve(Setup s, void Function(Object?) handler) =>
    s.main.send((s.index, RawReceivePort(handler).sendPort));

void echo(Setup s) {
  late SendPort client;
  serve(s, (m) => m is int ? client.send(m + 1) : client = m as SendPort);
}

void answerer(Setup s) => serve(s, (m) {
  final request = m as List<Object>;
  (request[0] as SendPort).send((request[1] as int) + 1);
});

void ringNode(Setup s) {
  late SendPort next;
  serve(s, (m) {
    if (m is! int) {
      next = m as SendPort;
      s.main.send(0);
    } else if (m == s.n) {
      s.main.send(m + s.index);
    } else {
      next.send(m + 1);
    }
  });
}

void faninSender(Setup s) => serve(s, (m) {
  final receiver = m as SendPort;
  for (var i = 1; i <= s.n; i++) {
    receiver.send(i);
  }
});

/// A ping is the sender's index; its pong is the responder's, complemented.
void bigNode(Setup s) {
  late List<SendPort> peers;
  final pick = PeerPicker(s.index);
  var count = 0, sum = 0;
  serve(s, (m) {
    if (m is int) {
      if (m >= 0) return peers[m].send(~s.index);
      sum += ~m;
      if (++count == s.n) return s.main.send(sum);
    } else if (m is List<SendPort>) {
      peers = m;
      return s.main.send(0);
    }
    peers[pick.next()].send(s.index);
  });
}

void skynet((SendPort, int, int) args) {
  final (parent, first, size) = args;
  if (size == 1) return parent.send(first);
  var count = 0, sum = 0;
  final port = RawReceivePort();
  port.handler = (int x) {
    sum += x;
    if (++count < 10) return;
    parent.send(sum);
    port.close();
  };
  for (var i = 0; i < 10; i++) {
    Isolate.spawn(skynet, (port.sendPort, first + i * (size ~/ 10), size ~/ 10));
  }
}

void timerNode(Setup s) => serve(s, (_) {
  var count = 0, sum = 0;
  for (var k = 0; k < s.n; k++) {
    final ms = timerDelay(s.index, k);
    Timer(Duration(milliseconds: ms), () {
      sum += ms;
      if (++count == s.n) s.main.send(sum);
    });
  }
});

void idler(Setup s) => serve(s, (_) => s.main.send(1));

/// Takes a microsecond per message, and reports once it is under way.
void busy(Setup s) {
  final watch = Stopwatch()..start();
  final ticks = max(1, watch.frequency ~/ 1000000);
  var count = 0;
  serve(s, (_) {
    final end = watch.elapsedTicks + ticks;
    while (watch.elapsedTicks < end) {}
    if (++count == min(s.n, 1000)) s.main.send(0);
  });
}

// The main isolate.

final inbox = RawReceivePort();
final extra = <String, num>{};
late Isolate lastSpawned;

/// Spawns [count] isolates and returns their ports once all are listening.
Future<List<SendPort>> spawnAll(void Function(Setup) entry, int count, int n) async {
  final ports = List<SendPort>.filled(count, inbox.sendPort);
  final ready = Completer<void>();
  var left = count;
  inbox.handler = ((int, SendPort) m) {
    ports[m.$1] = m.$2;
    if (--left == 0) ready.complete();
  };
  final isolates = await Future.wait([
    for (var i = 0; i < count; i++) Isolate.spawn(entry, (main: inbox.sendPort, index: i, n: n)),
  ]);
  lastSpawned = isolates.last;
  await ready.future;
  return ports;
}

/// The sum of the next [count] integers that the main isolate receives.
Future<int> collect(int count) {
  final result = Completer<int>();
  var sum = 0;
  inbox.handler = (int x) {
    sum += x;
    if (--count == 0) result.complete(sum);
  };
  return result.future;
}

Future<int> sendAll(List<SendPort> ports, Object? message, int replies) {
  for (final port in ports) {
    port.send(message);
  }
  return collect(replies);
}

Future<int> ask(SendPort server, int x) {
  final reply = Completer<int>.sync();
  final port = RawReceivePort();
  final timer = Timer(const Duration(seconds: 5), () {
    port.close();
    reply.completeError(TimeoutException('ask'));
  });
  port.handler = (int y) {
    timer.cancel();
    port.close();
    reply.complete(y);
  };
  server.send(List<Object>.filled(2, port.sendPort)..[1] = x);
  return reply.future;
}

/// At the top level, so that the closure holds nothing but [x].
Future<int> successor(int x) => Isolate.run(() => x + 1);

/// C's clock(): the process's CPU time in microseconds.
final cpuMicros = DynamicLibrary.process().lookupFunction<Long Function(), int Function()>('clock');

typedef Timing = (double seconds, int checksum);

Future<Timing> timed(Future<int> Function() body) async {
  final cpu = cpuMicros();
  final watch = Stopwatch()..start();
  final checksum = await body();
  final seconds = watch.elapsedTicks / watch.frequency;
  extra['cpu_seconds'] = (cpuMicros() - cpu) / 1e6;
  return (seconds, checksum);
}

/// The id in the last record, or 1 for transferable bytes, which can't tell their size.
int inspect(Object? message) => message is List ? (message.last as List)[0] as int : 1;

void player(Setup s) {
  late SendPort other;
  var received = 0, sum = 0;
  serve(s, (m) {
    if (m is SendPort) {
      other = m;
      return;
    }
    sum += inspect(m);
    other.send(m);
    if (++received == s.n) s.main.send(sum);
  });
}

/// Two isolates pass [message] back and forth [n] times.
Future<Timing> play(Object message, int n) async {
  final [first, second] = await spawnAll(player, 2, n);
  first.send(second);
  second.send(first);
  return timed(() => sendAll([first], message, 2));
}

Future<(int ops, int expected, Timing)> run(String workload, double scale) async {
  int scaled(int x) => max(1, (x * scale).round());
  switch (workload) {
    case 'pingpong':
      final n = scaled(1000000);
      final server = (await spawnAll(echo, 1, n)).single..send(inbox.sendPort);
      final result = Completer<int>();
      var sum = 0;
      inbox.handler = (int x) {
        sum += x;
        x == n ? result.complete(sum) : server.send(x);
      };
      return (2 * n, triangle(n), await timed(() {
        server.send(0);
        return result.future;
      }));
    case 'ring':
      final n = scaled(2000000);
      final ports = await spawnAll(ringNode, ringActors, n);
      for (var i = 0; i < ringActors; i++) {
        ports[i].send(ports[(i + 1) % ringActors]);
      }
      await collect(ringActors);
      return (n, n + (n - 1) % ringActors, await timed(() => sendAll([ports[0]], 1, 1)));
    case 'fanin':
      final n = scaled(50000), ops = faninSenders * n;
      final ports = await spawnAll(faninSender, faninSenders, n);
      return (ops, faninSenders * triangle(n), await timed(() => sendAll(ports, inbox.sendPort, ops)));
    case 'big':
      final n = scaled(10000);
      var expected = 0;
      for (var i = 0; i < bigActors; i++) {
        final pick = PeerPicker(i);
        for (var k = 0; k < n; k++) {
          expected += pick.next();
        }
      }
      final ports = await spawnAll(bigNode, bigActors, n);
      await sendAll(ports, ports, bigActors);
      return (2 * bigActors * n, expected, await timed(() => sendAll(ports, null, bigActors)));
    case 'skynet':
      final n = pow(10, max(1, (log(scaled(100000)) / ln10).round())).toInt();
      return ((10 * n - 1) ~/ 9, triangle(n - 1), await timed(() {
        Isolate.spawn(skynet, (inbox.sendPort, 0, n));
        return collect(1);
      }));
    case 'ask':
      final n = scaled(500000);
      final server = (await spawnAll(answerer, 1, n)).single;
      return (n, triangle(n), await timed(() async {
        var sum = 0;
        for (var i = 0; i < n; i++) {
          sum += await ask(server, i);
        }
        return sum;
      }));
    case 'timers':
      final n = scaled(1000);
      var expected = 0;
      for (var i = 0; i < timerActors; i++) {
        for (var k = 0; k < n; k++) {
          expected += timerDelay(i, k);
        }
      }
      final ports = await spawnAll(timerNode, timerActors, n);
      return (timerActors * n, expected, await timed(() => sendAll(ports, null, timerActors)));
    case 'idle':
      final n = scaled(2000), before = ProcessInfo.currentRss;
      late List<SendPort> ports;
      final (seconds, _) = await timed(() async => (ports = await spawnAll(idler, n, n)).length);
      extra['bytes_per_actor'] = (ProcessInfo.currentRss - before) / n;
      return (n, n, (seconds, await sendAll(ports, null, n)));
    case 'control':
      final n = scaled(1000000), times = <double>[];
      for (var trial = 0; trial < controlTrials; trial++) {
        final port = (await spawnAll(busy, 1, n)).single;
        final isolate = lastSpawned..addOnExitListener(inbox.sendPort, response: 1);
        final resume = isolate.pause();
        isolate.ping(inbox.sendPort, response: 0); // Answered once it has paused.
        await collect(1);
        for (var i = 0; i < n; i++) {
          port.send(i);
        }
        isolate.resume(resume);
        await collect(1);
        final (seconds, deaths) = await timed(() {
          isolate.kill(priority: Isolate.immediate);
          return collect(1);
        });
        if (deaths == 1) times.add(seconds);
        sleep(const Duration(milliseconds: 100)); // Let any clean-up finish.
      }
      final median = (times..sort())[times.length ~/ 2];
      extra..clear()..['median_us'] = 1e6 * median;
      return (1, controlTrials, (median, times.length));
    case 'compute':
      final n = scaled(10000);
      return (n, triangle(n), await timed(() async {
        var sum = 0;
        for (var i = 0; i < n; i++) {
          sum += await successor(i);
        }
        return sum;
      }));
    case 'microtasks':
      final n = scaled(10000000), result = Completer<int>();
      void step(int ordinal, int sum) {
        if (ordinal > n) return result.complete(sum);
        scheduleMicrotask(() => step(ordinal + 1, sum + ordinal));
      }
      return (n, triangle(n), await timed(() {
        step(1, 0);
        return result.future;
      }));
    case 'value_10' || 'value_100k':
      final (nodes, n) = workload == 'value_10' ? (10, scaled(200000)) : (100000, scaled(100));
      final records = <Object>[
        for (var id = 1; id <= nodes ~/ 3; id++) List<Object>.filled(2, id)..[1] = 'name $id',
      ];
      return (2 * n, 2 * n * (nodes ~/ 3), await play(records, n));
    case 'transfer_1kb' || 'transfer_100mb':
      final n = scaled(20000), size = workload == 'transfer_1kb' ? 1000 : 100000000;
      return (2 * n, 2 * n, await play(TransferableTypedData.fromList([Uint8List(size)]), n));
    default:
      stderr.writeln('not supported: $workload');
      exit(3);
  }
}

Future<void> main(List<String> args) async {
  if (args.length < 2) {
    stderr.writeln('usage: PROGRAM WORKLOAD THREADS [SCALE]');
    exit(2);
  }
  final scale = args.length > 2 ? double.parse(args[2]) : 1.0;
  final (ops, expected, (seconds, checksum)) = await run(args[0], scale);
  if (checksum != expected) {
    stderr.writeln('checksum $checksum, expected $expected');
    exit(1);
  }
  print(jsonEncode({
    'peer': 'dart',
    'workload': args[0],
    'threads': int.parse(args[1]),
    'ops': ops,
    'seconds': seconds,
    'ns_per_op': (1e10 * seconds / ops).round() / 10,
    'checksum': checksum,
    ...extra,
  }));
  exit(0);
}
