# Our own programs: samples, tests and benchmarks. Nothing here reaches a consumer.

find_package(doctest QUIET)
string(COMPARE EQUAL "${CMAKE_BUILD_TYPE}" Release is_release)

option(ISOLATES_BUILD_TESTS "Build the tests (needs doctest)" ${doctest_FOUND})
option(ISOLATES_BUILD_SAMPLES "Build the samples and the manual's examples" ON)
option(ISOLATES_TEST_WITH_TOOLS "Also run the tests that need Chromium, Prometheus and gdb" OFF)
option(ISOLATES_TEST_CORE_ONLY "Only the unit tests that need no compiled library" OFF)
option(ISOLATES_BUILD_BENCHMARKS "Build the benchmarks" ${is_release})
option(ISOLATES_PRECOMPILE "Precompile the library, Asio and the standard headers" ${ISOLATES_BUILD_TESTS})
option(ISOLATES_COMPILE_TOGETHER "Compile the files of a test program as one" ON)
set(ISOLATES_SANITIZE "" CACHE STRING "The value for -fsanitize=, such as address,undefined")

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/bin")

add_compile_options(-Wall -Wextra -Wpedantic -Wshadow -Wconversion -Werror)

if(ISOLATES_SANITIZE)
    add_compile_options(
        -fsanitize=${ISOLATES_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer)
    add_link_options(-fsanitize=${ISOLATES_SANITIZE})
endif()

if(ISOLATES_SANITIZE MATCHES "address")
    # A recycled coroutine frame would hide a use after free.
    add_compile_definitions(BOOST_ASIO_DISABLE_AWAITABLE_FRAME_RECYCLING UNDER_ASAN)
endif()

# These two take a third off the time of a build. A null pointer still crashes, and the fuzzers
# check alignment.
if(ISOLATES_SANITIZE STREQUAL "address,undefined")
    add_compile_options(-fno-sanitize=null,alignment
        $<$<CXX_COMPILER_ID:GNU>:--param=asan-instrumentation-with-call-threshold=0>
        $<$<CXX_COMPILER_ID:Clang>:-fsanitize-address-outline-instrumentation>)
endif()

if(ISOLATES_SANITIZE MATCHES "thread")
    add_compile_definitions(UNDER_TSAN)
    # GCC warns at each of Asio's fences that ThreadSanitizer does not model it.
    add_compile_options($<$<CXX_COMPILER_ID:GNU>:-Wno-tsan>)
endif()

find_program(CCACHE ccache)
if(CCACHE AND NOT CMAKE_CXX_COMPILER_LAUNCHER)
    # Both settings are what ccache needs to work with a precompiled header.
    set(CMAKE_CXX_COMPILER_LAUNCHER env CCACHE_SLOPPINESS=pch_defines,time_macros "${CCACHE}")
    add_compile_options("$<$<CXX_COMPILER_ID:Clang>:SHELL:-Xclang -fno-pch-timestamp>")
endif()

# Only here, so that the library gets the flags above.
if(ISOLATES_SEPARATE_COMPILATION)
    isolates_compile_separately()
endif()

# The core as headers only, whatever the option says.
add_library(isolates-header-only INTERFACE)
target_link_libraries(isolates-header-only INTERFACE isolates::scheduler isolates::sendable)
target_include_directories(isolates-header-only INTERFACE "${isolates_actors_headers}")

# What `./dev test` builds, unless it is asked for all.
add_custom_target(isolates-quick-programs)

if(ISOLATES_PRECOMPILE)
    file(CONFIGURE OUTPUT precompiled.cpp CONTENT "")
    add_library(isolates-precompiled OBJECT EXCLUDE_FROM_ALL
        "${PROJECT_BINARY_DIR}/precompiled.cpp")
    target_link_libraries(isolates-precompiled PRIVATE isolates::actors)
    target_precompile_headers(isolates-precompiled PRIVATE cmake/precompiled.hpp)
endif()

# Builds the program NAME from the sources that follow.
function(isolates_add_program name)
    add_executable(${name} ${ARGN})
    target_link_libraries(${name} PRIVATE isolates::actors)
    if(ISOLATES_PRECOMPILE)
        target_precompile_headers(${name} REUSE_FROM isolates-precompiled)
    endif()
endfunction()

if(ISOLATES_PRECOMPILE AND TARGET isolates::transport)
    add_library(isolates-precompiled-transport OBJECT EXCLUDE_FROM_ALL
        "${PROJECT_BINARY_DIR}/precompiled.cpp")
    target_link_libraries(isolates-precompiled-transport PRIVATE isolates::transport)
    target_precompile_headers(isolates-precompiled-transport PRIVATE
        cmake/precompiled.hpp <isolates/transport.hpp>)
endif()

# The same for a program that has nodes or child processes.
function(isolates_add_transport_program name)
    add_executable(${name} ${ARGN})
    target_link_libraries(${name} PRIVATE isolates::transport)
    if(ISOLATES_PRECOMPILE)
        target_precompile_headers(${name} REUSE_FROM isolates-precompiled-transport)
    endif()
endfunction()

# Compiles the sources of NAME as one, so that the library's inline code is generated only once.
function(isolates_compile_together name)
    if(ISOLATES_COMPILE_TOGETHER)
        set_target_properties(${name} PROPERTIES
            UNITY_BUILD ON
            UNITY_BUILD_BATCH_SIZE 13
            UNITY_BUILD_CODE_BEFORE_INCLUDE "// NOLINTNEXTLINE(bugprone-suspicious-include)")
        target_compile_options(${name} PRIVATE $<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>)
    endif()
endfunction()

# Adds the test NAME: the command that follows must succeed and print the text of the file EXPECTED.
function(isolates_add_output_test name expected)
    add_test(NAME ${name}
        COMMAND "${CMAKE_COMMAND}" "-DCOMMAND=${ARGN}" "-DEXPECTED=${expected}"
            -P "${PROJECT_SOURCE_DIR}/cmake/compare_output.cmake")
    set_tests_properties(${name} PROPERTIES TIMEOUT 60)
endfunction()

enable_testing()
if(ISOLATES_BUILD_SAMPLES)
    add_subdirectory(samples)
endif()
add_subdirectory(test/conformance)

if(ISOLATES_BUILD_TESTS)
    add_subdirectory(test)
endif()

if(ISOLATES_BUILD_BENCHMARKS AND EXISTS "${PROJECT_SOURCE_DIR}/test/bench/CMakeLists.txt")
    add_subdirectory(test/bench)
endif()
