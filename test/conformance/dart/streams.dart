// The steps of Dart's Stream that isolates has too. ../scenarios/streams.cpp is the same in C++.
import 'dart:async';
import 'dart:convert';

Stream<int> upTo(int end) => Stream.fromIterable(List.generate(end, (i) => i));

int unlessTwo(int number) => number == 2 ? throw 'two' : number;

Stream<int> logged(int end) async* {
  try {
    for (var i = 0; i < end; ++i) {
      print('emits $i');
      yield i;
    }
    print('returns');
  } finally {
    print('cleans up');
  }
}

Future<void> show(String title, Stream<Object> items) async {
  print('-- $title');
  try {
    await for (final each in items) {
      print('got $each');
    }
    print('end');
  } on TimeoutException {
    print('error: timed out');
  } catch (error) {
    print('error: $error');
  }
}

Future<void> steps() async {
  await show('map and where', upTo(6).map((n) => n * n).where((n) => n.isEven));
  await show('expand', upTo(4).expand((n) => List.filled(n, n)));
  await show('take', upTo(9).take(2));
  await show('take nothing', upTo(9).take(0));
  await show('take more than there is', upTo(2).take(9));
  await show('takeWhile', upTo(9).takeWhile((n) => n != 2));
  await show(
      'one item at a time',
      upTo(9).map((n) {
        print('maps $n');
        return n;
      }).where((n) {
        print('tests $n');
        return n.isOdd;
      }).take(2));
  print('-- fold and toList');
  print(await upTo(5).fold<int>(7, (sum, n) => 2 * sum + n));
  print(await upTo(0).fold<int>(7, (sum, n) => 2 * sum + n));
  print((await upTo(3).toList()).join());
}

Future<void> errors() async {
  void note(Object error) => print('handles $error');
  Stream<int> failing() async* {
    yield 0;
    throw 'source';
  }

  await show('map throws', upTo(4).map(unlessTwo));
  await show('handleError goes on', upTo(4).map(unlessTwo).handleError(note));
  await show('handleError throws', upTo(4).map(unlessTwo).handleError((_) => throw 'other'));
  await show('handleError is too early', upTo(4).handleError(note).map(unlessTwo));
  await show('where throws', upTo(4).where((n) => unlessTwo(n) > 0).handleError(note));
  await show('expand throws', upTo(4).expand((n) => [unlessTwo(n), n]).handleError(note));
  await show('takeWhile throws', upTo(4).takeWhile((n) => unlessTwo(n) < 9).handleError(note));
  await show('take counts no errors', upTo(9).map(unlessTwo).take(3).handleError(note));
  await show('the source throws', failing());
  await show('a failed source ends', failing().handleError(note));
  print('-- fold throws');
  try {
    await upTo(4).fold(0, (sum, n) => sum + unlessTwo(n));
  } catch (error) {
    print('error: $error');
  }
}

Future<void> generators() async {
  await show('runs on demand', logged(2));
  print('-- does not start unless it is read');
  logged(2);
  print('-- is cancelled');
  final items = StreamIterator(logged(9));
  await items.moveNext();
  print('got ${items.current}');
  await items.cancel();
  print('-- is cancelled by take');
  print((await logged(9).take(2).toList()).join());
  print('-- is cancelled by an error');
  try {
    await logged(9).map(unlessTwo).toList();
  } catch (error) {
    print('error: $error');
  }
}

Future<void> awaiting() async {
  void note(Object error) => print('handles $error');
  Future<int> slowly(int n) async {
    await Future<void>.delayed(Duration(milliseconds: 4 - n));
    return unlessTwo(n);
  }

  await show('asyncMap', upTo(2).asyncMap(slowly));
  await show('asyncMap throws', upTo(4).asyncMap(slowly));
  await show('asyncMap goes on', upTo(4).asyncMap(slowly).handleError(note));
  await show('asyncMap passes errors on', upTo(4).map(unlessTwo).asyncMap(slowly).handleError(note));
  await show('asyncExpand', upTo(3).asyncExpand(logged));
  await show('asyncExpand throws', upTo(4).asyncExpand((n) => upTo(unlessTwo(n))).handleError(note));
  await show('an inner stream fails',
      upTo(2).asyncExpand((n) => upTo(n + 3).map(unlessTwo)).handleError(note));

  print('-- forEach stops at an exception');
  try {
    await upTo(4).forEach((n) => print('got ${unlessTwo(n)}'));
  } catch (error) {
    print('error: $error');
  }
}

Future<void> time() async {
  const brief = Duration(milliseconds: 5);
  await show('periodic', Stream.periodic(brief, (n) => n).take(3));
  await show('timeout', StreamController<int>().stream.timeout(brief));
  await show('no timeout', upTo(2).timeout(const Duration(seconds: 30)));

  // The item comes long after the first timeout.
  final late = StreamController<int>();
  await show(
      'one timeout for each gap',
      late.stream.timeout(brief).handleError((_) {
        print('handles a timeout');
        Timer(brief * 8, () => late.add(1));
      }).take(1));
}

Future<void> lines() async {
  for (final pieces in [
    ['a\nb\n'],
    ['a\r\nb'],
    ['a\r', '\nb', 'c\n'],
    ['\n\r\n'],
    ['a\r'],
    <String>[],
  ]) {
    await show('lines', Stream.fromIterable(pieces).transform(LineSplitter()).map((s) => '<$s>'));
  }
}

final scenarios = {
  'stream_steps': steps,
  'stream_errors': errors,
  'stream_generators': generators,
  'stream_awaiting': awaiting,
  'stream_time': time,
  'stream_lines': lines,
};

Future<void> main(List<String> args) async {
  args.single == '--list' ? scenarios.keys.forEach(print) : await scenarios[args.single]!();
}
