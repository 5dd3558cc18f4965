# `isolates-conformance NAME` prints a scenario's trace, which must equal expected/NAME.txt.

file(GLOB sources CONFIGURE_DEPENDS *.cpp scenarios/*.cpp)
file(GLOB traces CONFIGURE_DEPENDS expected/*.txt)
if(NOT sources)
    return()
endif()

isolates_add_program(isolates-conformance ${sources})
target_include_directories(isolates-conformance PRIVATE .)

foreach(trace IN LISTS traces)
    cmake_path(GET trace STEM name)
    isolates_add_output_test(conformance.${name} "${trace}"
        $<TARGET_FILE:isolates-conformance> ${name})
endforeach()
