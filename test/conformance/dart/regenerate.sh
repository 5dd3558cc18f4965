#!/bin/sh
# Rewrites the traces of the programs here from the Dart VM, or with --check only compares them.
# Every scenario is run RUNS times (default 20) and must always print the same.
set -eu

case "${1:-}" in
    '') check=false ;;
    --check) check=true ;;
    *) echo "usage: $0 [--check]" >&2; exit 2 ;;
esac

cd "$(dirname "$0")"
build=$(mktemp -d)
trap 'rm -rf "$build"' EXIT

status=0
for source in ${PROGRAMS:-combinations streams}; do
    program=$build/$source
    dart compile exe "$source.dart" -o "$program" >/dev/null

    for name in $("$program" --list); do
        trace=../expected/$name.txt
        $check || "$program" "$name" >"$trace"

        for run in $(seq "${RUNS:-20}"); do
            if ! "$program" "$name" >"$build/trace" || ! diff -u "$trace" "$build/trace"; then
                echo "FAILED: $name (run $run)" >&2
                status=1
                break
            fi
        done
    done
done
exit $status
