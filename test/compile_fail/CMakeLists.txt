# Each file must compile as it stands, and must not once one of its cases is defined:
#
#     #if defined(CASE_pointer)
#     // error: text that the compiler's first error must contain
#     // only: gcc12
#
# The `only` line is optional. It names a compiler, gcc or clang, with or without a major version.

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
if(NOT sources)
    return()
endif()
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${sources})

string(TOLOWER "${CMAKE_CXX_COMPILER_ID}" compiler)
string(REPLACE gnu gcc compiler "${compiler}")
string(REGEX MATCH "^[0-9]+" major "${CMAKE_CXX_COMPILER_VERSION}")

set(compile "${CMAKE_CXX_COMPILER}" -std=c++20 -pthread -DISOLATES_SEPARATE_COMPILATION
    -DISOLATES_SEPARATE_TRANSPORT -DBOOST_ASIO_SEPARATE_COMPILATION "-I${PROJECT_SOURCE_DIR}/test/support")
foreach(module IN LISTS isolates_modules)
    list(APPEND compile "-I${isolates_${module}_headers}")
endforeach()
get_target_property(boost_headers Boost::headers INTERFACE_INCLUDE_DIRECTORIES)
list(APPEND compile "-I${boost_headers}")

# Given `-include FILE`, both compilers read FILE.gch instead.
set(precompiled "${CMAKE_CURRENT_BINARY_DIR}/precompiled.hpp")
configure_file("${PROJECT_SOURCE_DIR}/cmake/precompiled.hpp" "${precompiled}" COPYONLY)
add_test(NAME compile_fail.precompile
    COMMAND ${compile} -x c++-header "${precompiled}" -o "${precompiled}.gch")
set_tests_properties(compile_fail.precompile PROPERTIES FIXTURES_SETUP precompiled)
list(APPEND compile -fsyntax-only -include "${precompiled}")

function(isolates_add_compile_test name)
    add_test(NAME compile_fail.${name} COMMAND ${ARGN})
    set_tests_properties(compile_fail.${name} PROPERTIES FIXTURES_REQUIRED precompiled TIMEOUT 120)
endfunction()

foreach(source IN LISTS sources)
    cmake_path(GET source STEM file)
    isolates_add_compile_test(${file} ${compile} "${source}")

    file(READ "${source}" text)
    string(REGEX MATCHALL "if defined\\(CASE_[A-Za-z0-9_]+" cases "${text}")
    list(TRANSFORM cases REPLACE ".*\\(CASE_" "")
    list(REMOVE_DUPLICATES cases)

    foreach(case IN LISTS cases)
        if(text MATCHES "\\(CASE_${case}\\)\n( *//[^\n]*\n)* *// only: ([a-z0-9]+)")
            if(NOT CMAKE_MATCH_2 MATCHES "^${compiler}(${major})?$")
                continue()
            endif()
        endif()

        string(REPLACE ";" "$<SEMICOLON>" command "${compile}")
        isolates_add_compile_test(${file}.${case}
            "${CMAKE_COMMAND}" "-DCOMPILE=${command}" "-DSOURCE=${source}" -DCASE=${case}
            -P "${PROJECT_SOURCE_DIR}/cmake/expect_error.cmake")
    endforeach()
endforeach()
