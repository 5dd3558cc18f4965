# The test kit's header for each framework, where that is installed. These programs fail on purpose.
find_package(Python3 COMPONENTS Interpreter QUIET)
if(NOT Python3_FOUND OR CMAKE_CROSSCOMPILING)
    return()
endif()

find_package(GTest CONFIG QUIET)
find_package(Catch2 CONFIG QUIET)

function(isolates_add_framework_test name)
    foreach(needed IN LISTS ARGN)
        if(NOT TARGET ${needed})
            message(STATUS "isolates: the test with ${name} is left out, for lack of ${needed}")
            return()
        endif()
    endforeach()

    isolates_add_program(isolates-with-${name} with_${name}.cpp)
    target_link_libraries(isolates-with-${name} PRIVATE ${ARGN})
    set_target_properties(isolates-with-${name} PROPERTIES DISABLE_PRECOMPILE_HEADERS ON)
    add_test(NAME frameworks.${name}
        COMMAND Python3::Interpreter "${CMAKE_CURRENT_SOURCE_DIR}/check.py"
            "${CMAKE_CURRENT_SOURCE_DIR}/with_${name}.cpp" $<TARGET_FILE:isolates-with-${name}>)
endfunction()

isolates_add_framework_test(nothing)
isolates_add_framework_test(doctest isolates-doctest-main)
isolates_add_framework_test(gtest GTest::gtest_main)
isolates_add_framework_test(catch2 Catch2::Catch2WithMain)
