find_package(doctest REQUIRED)

include_directories(support)

# Adds the test stress.NAME, which only `ctest -C stress` runs, from the command that follows.
function(isolates_add_stress_test name)
    add_test(NAME stress.${name} CONFIGURATIONS stress COMMAND ${ARGN})
    set_tests_properties(stress.${name} PROPERTIES ENVIRONMENT ISOLATES_STRESS=1 TIMEOUT 1800)
endfunction()

add_subdirectory(unit)
if(ISOLATES_TEST_CORE_ONLY)
    return()
endif()

add_subdirectory(transport)
add_subdirectory(cluster)
add_subdirectory(stores)
add_subdirectory(bank)
add_subdirectory(docs)
add_subdirectory(observatory)
add_subdirectory(stress)

if(ISOLATES_TEST_WITH_TOOLS)
    add_subdirectory(gdb)
endif()

if(ISOLATES_BUILD_SAMPLES)
    add_subdirectory(service)
endif()

# These test the compiler's verdict and the packaging, to which a sanitizer adds nothing.
if(NOT ISOLATES_SANITIZE)
    add_subdirectory(compile_fail)
    add_subdirectory(frameworks)
    add_subdirectory(package)
endif()

# Unlike the other libraries' headers, libpq's may be in a folder of their own.
if(TARGET isolates::postgres)
    include_directories(SYSTEM "${ISOLATES_POSTGRES_INCLUDE_DIR}")
endif()

# The target isolates-headers compiles each public header alone, seeing only what its module may use.
add_custom_target(isolates-headers)
set(seen_roots "")

foreach(module IN LISTS isolates_modules)
    set(root "${isolates_${module}_headers}")
    file(GLOB_RECURSE headers CONFIGURE_DEPENDS RELATIVE "${root}" "${root}/*.hpp")
    if(NOT headers OR root IN_LIST seen_roots)
        continue()
    endif()
    list(APPEND seen_roots "${root}")
    list(FILTER headers EXCLUDE REGEX "/src[./]")

    # Frameworks don't mix, and these may not be installed. The folder frameworks/ has their tests.
    list(FILTER headers EXCLUDE REGEX "/testing/(gtest|catch2)\\.hpp$")

    add_library(isolates-headers-${module} OBJECT EXCLUDE_FROM_ALL)
    target_link_libraries(isolates-headers-${module} PRIVATE isolates::${module})
    add_dependencies(isolates-headers isolates-headers-${module})

    foreach(header IN LISTS headers)
        string(APPEND all_includes "#include <${header}>\n")
        if(header MATCHES "/detail/")
            continue()
        endif()
        set(source "${CMAKE_CURRENT_BINARY_DIR}/headers/${header}.cpp")
        file(CONFIGURE OUTPUT "${source}" CONTENT "#include <${header}>\n")
        target_sources(isolates-headers-${module} PRIVATE "${source}")
    endforeach()
endforeach()

# Through this file clang-tidy sees every header, even one that no program includes.
if(ISOLATES_SEPARATE_COMPILATION)
    string(APPEND all_includes "#include <isolates/src.hpp>\n")
endif()
file(CONFIGURE OUTPUT all_headers.cpp CONTENT "${all_includes}")
add_library(isolates-all-headers OBJECT EXCLUDE_FROM_ALL
    "${CMAKE_CURRENT_BINARY_DIR}/all_headers.cpp")
list(TRANSFORM isolates_modules PREPEND isolates:: OUTPUT_VARIABLE all_modules)
target_link_libraries(isolates-all-headers PRIVATE ${all_modules})
