#!/usr/bin/env bash
# Builds and runs consumer/ in a temporary folder, against a copy of the library.
# Usage: run.sh ROUTE, where ROUTE is one of the functions at the end. ctest sets the environment.
set -euo pipefail

root=$(cd "$(dirname "$0")/../.." && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

modules=(scheduler serialization actors transport)
includes=("-I$BOOST_HEADERS")
mkdir library
for module in "${modules[@]}"; do
    includes+=("-Ilibrary/$module/include")
done
for part in CMakeLists.txt cmake samples test "${modules[@]}"; do
    cp -R "$root/$part" library
done
cp -R "$root"/test/package/{consumer,old_boost} .

fail() {
    echo "FAILED: $*" >&2
    exit 1
}

configure() {
    "$CMAKE" --no-warn-unused-cli -DCMAKE_DISABLE_FIND_PACKAGE_doctest=ON \
        -DBoost_DIR="$BOOST_CONFIG" "$@"
}

configure_consumer() {
    configure -S consumer -B build -DLIBRARY="$work/library" -DCMAKE_PREFIX_PATH="$work/prefix" \
        -DCMAKE_EXPORT_COMPILE_COMMANDS=ON "$@"
}

# The prefix is moved afterwards, because packagers do that.
install_library() {
    configure -S library -B library-build
    "$CMAKE" --install library-build --prefix staging
    mv staging prefix
}

check_counter() {
    local output
    output=$("$1")
    [[ $output == 2 ]] || fail "the example printed '$output', not 2"
}

check_consumer() {
    configure_consumer -DROUTE="$1"
    "$CMAKE" --build build
    check_counter build/counter
    build/traced
    build/copied
    build/observed
    build/clustered
    build/linked
    build/simulated

    if grep '"file":' build/compile_commands.json | grep -v /consumer/; then
        fail "the consumer compiles our sources"
    fi
    if grep -e ' -W' build/compile_commands.json; then
        fail "the consumer inherits our warnings"
    fi
    if grep -a -q boost_stacktrace build/counter; then
        fail "isolates::actors links Boost.Stacktrace"
    fi
    if grep -a -q boost_json build/counter; then
        fail "isolates::actors links Boost.JSON"
    fi
    if grep -a -q boost_serialization build/counter; then
        fail "isolates::actors links Boost.Serialization"
    fi
}

# The command that follows TEXT must fail, and say TEXT.
expect_refusal() {
    local text=$1 output
    shift
    output=$("$@" 2>&1) && fail "this should have failed: $*"
    [[ $(tr -s ' \n' ' ' <<<"$output") == *$text* ]] || fail "no '$text' in: $output"
}

find_package() {
    install_library
    rm -rf library library-build
    check_consumer find_package
}

fetch_content() {
    export GIT_CONFIG_GLOBAL=/dev/null
    git -C library init --quiet --initial-branch=main
    git -C library add .
    git -C library -c user.name=test -c user.email=test@example.org commit --quiet -m Snapshot

    # From here on it is the route of add_subdirectory.
    configure_consumer -DROUTE=fetch_content
    "$CMAKE" --build build --target counter
    check_counter build/counter
}

add_subdirectory() {
    check_consumer add_subdirectory
}

include_flags() {
    "$CXX" -std=c++20 -pthread "${includes[@]}" consumer/counter.cpp -o counter
    check_counter ./counter
}

separate_compilation() {
    install_library
    configure_consumer -DROUTE=find_package -DSEPARATE=ON
    "$CMAKE" --build build --target counter linked
    check_counter build/counter
    build/linked

    expect_refusal "undefined*isolates::runtime::runtime" \
        "$CXX" -pthread build/CMakeFiles/counter.dir/counter.cpp.o -o incomplete
    expect_refusal "error*define ISOLATES_SEPARATE_COMPILATION" \
        "$CXX" -std=c++20 -E "${includes[@]}" -x c++ - -o src.ii <<<'#include <isolates/src.hpp>'
}

old_boost() {
    install_library
    for route in find_package add_subdirectory; do
        rm -rf build
        expect_refusal "needs Boost 1.81 or newer, but found 1.74.0*libboost1.81-dev" \
            configure_consumer -DROUTE=$route -DBoost_DIR="$work/old_boost" \
            -DCMAKE_FIND_ROOT_PATH="$work" -DCMAKE_FIND_ROOT_PATH_MODE_PACKAGE=ONLY
    done

    expect_refusal "error*Boost 1.81" \
        "$CXX" -std=c++20 -E -Iold_boost "${includes[@]}" consumer/counter.cpp -o counter.ii
}

"$1"
