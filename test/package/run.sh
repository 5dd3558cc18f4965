#!/usr/bin/env bash
# Builds and runs consumer/ in a temporary folder, against a copy of the library.
# Usage: run.sh ROUTE, where ROUTE is one of the functions at the end. ctest sets the environment.
#
# A whole program takes many seconds to compile, so each one is built by a single route. The other
# routes build minimal.cpp, which needs the same include paths, standard and libraries.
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
for part in CMakeLists.txt cmake packaging samples test "${modules[@]}"; do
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

# Installs the CMake project in the folder SOURCE. The prefix is moved afterwards, because packagers
# do that.
install_library() {
    configure -S "$1" -B library-build
    "$CMAKE" --install library-build --prefix staging
    mv staging prefix
    diff -r -x __pycache__ "$root/packaging/gdb" prefix/share/isolates/gdb
}

# Builds and runs the named programs of the consumer.
run_programs() {
    local program
    "$CMAKE" --build build --target "$@"
    for program in "$@"; do
        "build/$program"
    done
}

check_counter() {
    local output
    output=$("$1")
    [[ $output == 2 ]] || fail "the example printed '$output', not 2"
}

# Configuring also proves that every target exists, since the consumer links each of them.
check_consumer() {
    configure_consumer "$@"
    "$CMAKE" --build build --target minimal --verbose | tee commands.txt
    build/minimal

    if grep '"file":' build/compile_commands.json | grep -v /consumer/; then
        fail "the consumer compiles our sources"
    fi
    if grep -e ' -W' build/compile_commands.json; then
        fail "the consumer inherits our warnings"
    fi
    if grep -E 'boost_(stacktrace|json|serialization)|libssl' commands.txt; then
        fail "isolates::actors links a library that only an optional part needs"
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
    install_library library
    rm -rf library library-build
    check_consumer -DROUTE=find_package
    run_programs traced copied observed clustered stored linked simulated
}

fetch_content() {
    export GIT_CONFIG_GLOBAL=/dev/null
    git -C library init --quiet --initial-branch=main
    git -C library add .
    git -C library -c user.name=test -c user.email=test@example.org commit --quiet -m Snapshot

    check_consumer -DROUTE=fetch_content
}

add_subdirectory() {
    check_consumer -DROUTE=add_subdirectory
    run_programs traced clustered
}

# The core needs three include paths, and not the transport's. pkg_config compiles this program.
include_flags() {
    rm -rf library/transport
    "$CXX" -std=c++20 -M "${includes[@]}" consumer/counter.cpp -o counter.d
}

pkg_config() {
    local flags needed
    install_library library/packaging
    rm -rf library library-build
    export PKG_CONFIG_PATH=$work/prefix/share/pkgconfig

    read -r -a flags <<<"$(pkg-config --cflags --libs isolates)"
    "$CXX" -std=c++20 "-I$BOOST_HEADERS" consumer/counter.cpp "${flags[@]}" -o counter
    check_counter ./counter

    for needed in serialization:boost_serialization observatory:boost_json transport:ssl nats:nats \
        sqlite:sqlite3 postgres:pq; do
        [[ $(pkg-config --libs "isolates-${needed%:*}") == *-l${needed#*:}* ]] ||
            fail "isolates-${needed%:*}.pc does not link ${needed#*:}"
    done
}

separate_compilation() {
    install_library library/packaging
    configure_consumer -DROUTE=find_package -DSEPARATE=ON
    "$CMAKE" --build build --target counter linked
    check_counter build/counter
    build/linked

    expect_refusal "undefined*isolates::runtime::runtime" \
        "$CXX" -pthread build/CMakeFiles/counter.dir/counter.cpp.o -o incomplete
    expect_refusal "error*define ISOLATES_SEPARATE_COMPILATION" \
        "$CXX" -std=c++20 -E "${includes[@]}" -x c++ - -o src.ii <<<'#include <isolates/src.hpp>'
}

separate_option() {
    configure_consumer -DROUTE=add_subdirectory -DISOLATES_SEPARATE_COMPILATION=ON
    grep -q 'DISOLATES_SEPARATE_COMPILATION.*counter.cpp' build/compile_commands.json ||
        fail "the option has no effect with add_subdirectory"

    rm -rf build
    install_library library/packaging
    configure_consumer -DROUTE=find_package -DISOLATES_SEPARATE_COMPILATION=ON
    "$CMAKE" --build build --target counter
    check_counter build/counter
    [[ -e build/libisolates-compiled-actors.a ]] || fail "the library was not compiled separately"

    # Each of two sibling folders gets imported targets of its own.
    mkdir -p siblings/{first,second}
    printf '%s\n' 'cmake_minimum_required(VERSION 3.21)' 'project(siblings LANGUAGES CXX)' \
        'add_subdirectory(first)' 'add_subdirectory(second)' >siblings/CMakeLists.txt
    for folder in first second; do
        cp consumer/minimal.cpp "siblings/$folder/$folder.cpp"
        printf '%s\n' 'find_package(isolates REQUIRED)' "add_executable($folder $folder.cpp)" \
            "target_link_libraries($folder isolates::actors)" >"siblings/$folder/CMakeLists.txt"
    done
    configure -S siblings -B siblings-build -DCMAKE_PREFIX_PATH="$work/prefix" \
        -DCMAKE_EXPORT_COMPILE_COMMANDS=ON -DISOLATES_SEPARATE_COMPILATION=ON
    grep -q 'DISOLATES_SEPARATE_COMPILATION.*second.cpp' siblings-build/compile_commands.json ||
        fail "the option has no effect on a second find_package"

    # A folder may also find the package again after its parent.
    sed -i '2a find_package(isolates REQUIRED)' siblings/CMakeLists.txt
    configure -S siblings -B siblings-build
}

old_boost() {
    install_library library/packaging
    for route in find_package add_subdirectory; do
        rm -rf build
        expect_refusal "needs Boost 1.81 or newer, but found 1.74.0*libboost1.81-dev" \
            configure_consumer -DROUTE=$route -DBoost_DIR="$work/old_boost" \
            -DCMAKE_FIND_ROOT_PATH="$work" -DCMAKE_FIND_ROOT_PATH_MODE_PACKAGE=ONLY
    done

    expect_refusal "error*Boost 1.81" \
        "$CXX" -std=c++20 -E -Iold_boost "${includes[@]}" consumer/counter.cpp -o counter.ii
}

# These two use the machine's own Boost and OpenSSL, and no network.

conan() {
    export CONAN_HOME=$work/conan-home
    command conan profile detect
    printf '%s\n' '[platform_requires]' boost/1.81.0 openssl/3.0.0 >system.profile
    local options=(--no-remote --profile default --profile ./system.profile
        --settings compiler.cppstd=20 --options 'isolates/*:with_openssl=True')

    command conan create library/packaging "${options[@]}"
    rm -rf library
    command conan install --requires 'isolates/[*]' "${options[@]}" --output-folder generated \
        --generator CMakeDeps --generator CMakeToolchain
    check_consumer -DROUTE=find_package -DCMAKE_BUILD_TYPE=Release \
        --toolchain "$work/generated/conan_toolchain.cmake"
}

vcpkg() {
    local port=library/packaging/vcpkg/isolates name version
    export VCPKG_DISABLE_METRICS=1 VCPKG_FORCE_SYSTEM_BINARIES=1

    # An empty overlay port is vcpkg's way to use a library of the system.
    grep -o -E 'boost-[a-z-]+|openssl' $port/vcpkg.json | while read -r name; do
        mkdir -p "system/$name"
        echo "{\"name\": \"$name\", \"version\": \"0\"}" >"system/$name/vcpkg.json"
        echo 'set(VCPKG_POLICY_EMPTY_PACKAGE enabled)' >"system/$name/portfile.cmake"
    done

    command vcpkg install 'isolates[observatory,serialization,transport]' --no-downloads \
        --overlay-ports=library/packaging/vcpkg --overlay-ports=system --binarysource=clear \
        --x-install-root=installed --x-buildtrees-root=trees --x-packages-root=packages \
        --downloads-root=downloads
    mv installed/*-linux prefix

    version=$(PKG_CONFIG_PATH=prefix/lib/pkgconfig pkg-config --modversion isolates)
    grep -q "\"$version\"" $port/vcpkg.json || fail "the port's version is not $version"
    rm -rf library
    check_consumer -DROUTE=find_package
}

"$1"
