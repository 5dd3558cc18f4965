# Each NAME.cpp, here and in docs/examples, becomes bin/NAME and a test that runs it.
# If NAME.expected lies beside it, the program must print exactly that.

find_package(spdlog QUIET)

function(isolates_add_samples kind folder)
    file(GLOB sources CONFIGURE_DEPENDS "${folder}/*.cpp")
    file(GLOB outputs CONFIGURE_DEPENDS "${folder}/*.expected")

    if(NOT TARGET isolates::serialization)
        list(FILTER sources EXCLUDE REGEX "/deep_copy\\.cpp$")
    endif()

    if(NOT TARGET isolates::sqlite OR NOT TARGET isolates::postgres)
        list(FILTER sources EXCLUDE REGEX "/stores\\.cpp$")
    endif()

    if(NOT TARGET spdlog::spdlog)
        list(FILTER sources EXCLUDE REGEX "/context\\.cpp$")
    endif()

    list(FILTER sources EXCLUDE REGEX "/observed_shop\\.cpp$")  # See below.

    if(NOT ISOLATES_BUILD_TESTS)
        list(FILTER sources EXCLUDE REGEX "/payment_tests\\.cpp$")
    endif()

    foreach(source IN LISTS sources)
        cmake_path(GET source STEM name)

        # A sanitizer would catch the crashes that these show, and sees the rest in the unit tests.
        file(STRINGS "${source}" uses_transport REGEX "^#include <isolates/transport")
        if(NOT uses_transport)
            isolates_add_program(${name} "${source}")
        elseif(TARGET isolates::transport AND NOT ISOLATES_SANITIZE)
            isolates_add_transport_program(${name} "${source}")
        else()
            continue()
        endif()

        set(expected "${folder}/${name}.expected")
        if(expected IN_LIST outputs)
            isolates_add_output_test(${kind}.${name} "${expected}" $<TARGET_FILE:${name}>)
        else()
            add_test(NAME ${kind}.${name} COMMAND ${name})
            set_tests_properties(${kind}.${name} PROPERTIES TIMEOUT 60)
        endif()
    endforeach()
endfunction()

isolates_add_samples(sample "${CMAKE_CURRENT_SOURCE_DIR}")

# The manual's examples do nothing that the sanitizers don't see in the unit tests.
if(ISOLATES_BUILD_TESTS AND NOT ISOLATES_SANITIZE)
    isolates_add_samples(example "${PROJECT_SOURCE_DIR}/docs/examples")
endif()

# A server, which test/service runs.
isolates_add_program(kv_service kv_service/main.cpp)
if(ISOLATES_SANITIZE MATCHES "undefined")
    # This check opens a pipe, and so fails on sound objects when the test uses up all descriptors.
    # The separately compiled library has it too.
    target_compile_options(kv_service PRIVATE -fno-sanitize=vptr)
    set_target_properties(kv_service PROPERTIES
        DISABLE_PRECOMPILE_HEADERS ON
        LINK_LIBRARIES isolates-header-only)
endif()

# Another one.
isolates_add_program(telemetry telemetry/main.cpp)

# It runs until it is interrupted, and test/observatory drives it.
if(TARGET isolates::observatory AND (ISOLATES_TEST_WITH_TOOLS OR NOT ISOLATES_BUILD_TESTS
                                     OR ISOLATES_BUILD_BENCHMARKS))
    isolates_add_program(observed_shop observed_shop.cpp)
    target_link_libraries(observed_shop PRIVATE isolates::observatory)
    set_target_properties(observed_shop PROPERTIES DISABLE_PRECOMPILE_HEADERS ON)
endif()

if(TARGET isolates::transport AND NOT ISOLATES_SANITIZE)
    isolates_add_transport_program(kv_split kv_service/split.cpp)
endif()

if(TARGET stores)
    target_link_libraries(stores PRIVATE isolates::sqlite isolates::postgres)
    set_target_properties(stores PROPERTIES DISABLE_PRECOMPILE_HEADERS ON)
endif()

if(TARGET deep_copy)
    target_link_libraries(deep_copy PRIVATE isolates::serialization)
    set_target_properties(deep_copy PROPERTIES DISABLE_PRECOMPILE_HEADERS ON)
endif()

if(TARGET context)
    target_link_libraries(context PRIVATE spdlog::spdlog)
    set_target_properties(context PROPERTIES DISABLE_PRECOMPILE_HEADERS ON)
endif()

if(TARGET payment_tests)
    target_link_libraries(payment_tests PRIVATE isolates::testing isolates-doctest-main)
endif()

add_subdirectory(bank)
add_subdirectory(kv_cluster)
