# Spin checks each NAME.pml. Each NAME.py runs with ISOLATES_BIN naming the folder of our programs.
# Each fuzz_NAME.cpp is a libFuzzer target.

# `./dev stress` runs the soak itself, for longer.
isolates_add_transport_program(isolates-soak soak/main.cpp)
target_link_libraries(isolates-soak PRIVATE isolates-doctest)
add_test(NAME soak COMMAND isolates-soak 1 2 2)
set_tests_properties(soak PROPERTIES TIMEOUT 180)

file(GLOB models CONFIGURE_DEPENDS *.pml)
foreach(model IN LISTS models)
    cmake_path(GET model STEM name)
    isolates_add_stress_test(model.${name}
        "${CMAKE_COMMAND}" "-DMODEL=${model}" "-DFOLDER=${CMAKE_CURRENT_BINARY_DIR}/${name}"
        -P "${PROJECT_SOURCE_DIR}/cmake/check_model.cmake")
endforeach()

file(GLOB scripts CONFIGURE_DEPENDS *.py)
foreach(script IN LISTS scripts)
    cmake_path(GET script STEM name)
    isolates_add_stress_test(script.${name}
        "${CMAKE_COMMAND}" -E env "ISOLATES_BIN=${CMAKE_RUNTIME_OUTPUT_DIRECTORY}"
        python3 "${script}")
endforeach()

# libFuzzer comes with Clang, whatever compiles the rest. So a test builds each fuzzer.
set(ISOLATES_FUZZ_COMPILER clang++-19 CACHE STRING "The Clang that builds the fuzzers")
set(ISOLATES_FUZZ_SECONDS 60 CACHE STRING "How long each fuzzer runs")

file(GLOB folders "${PROJECT_SOURCE_DIR}/*/include")
list(APPEND folders "${PROJECT_SOURCE_DIR}/test/support")
get_target_property(boost_headers Boost::headers INTERFACE_INCLUDE_DIRECTORIES)
list(APPEND folders ${boost_headers})
list(TRANSFORM folders PREPEND -I OUTPUT_VARIABLE includes)

file(GLOB fuzzers CONFIGURE_DEPENDS fuzz_*.cpp)
foreach(source IN LISTS fuzzers)
    cmake_path(GET source STEM name)
    set(program "${CMAKE_CURRENT_BINARY_DIR}/${name}")

    isolates_add_stress_test(${name}.build
        "${ISOLATES_FUZZ_COMPILER}" -std=c++20 -O1 -g1 -pthread -D_GLIBCXX_ASSERTIONS
        -fsanitize=fuzzer,address,undefined -fno-sanitize-recover=all
        ${includes} "${source}" -o "${program}" -lssl -lcrypto)

    # An input that fails is left in this build folder, as NAME-crash-*.
    isolates_add_stress_test(${name}
        "${program}" -max_total_time=${ISOLATES_FUZZ_SECONDS} -timeout=10 -malloc_limit_mb=512
        -len_control=0 -max_len=1024
        "-artifact_prefix=${program}-")

    set_tests_properties(stress.${name}.build PROPERTIES FIXTURES_SETUP ${name})
    set_tests_properties(stress.${name} PROPERTIES FIXTURES_REQUIRED ${name})
endforeach()

# Never built: it tells clang-tidy how to compile them.
add_library(isolates-fuzzers OBJECT EXCLUDE_FROM_ALL ${fuzzers})
target_link_libraries(isolates-fuzzers PRIVATE isolates::processes)
