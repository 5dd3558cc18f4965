# `isolates-conformance NAME` prints a scenario's trace, which must equal expected/NAME.txt.

file(GLOB sources CONFIGURE_DEPENDS *.cpp scenarios/*.cpp)
isolates_add_program(isolates-conformance ${sources})
target_link_libraries(isolates-conformance PRIVATE isolates::processes)
target_include_directories(isolates-conformance PRIVATE .)
isolates_compile_together(isolates-conformance)

if(NOT ISOLATES_BUILD_TESTS)
    return()
endif()

set(unexplored
    microtask_starvation      # It spins, so virtual time never passes.
    kill_after_current_event  # Its gate is shared memory, which overtakes the kill on its way.
    spawn_uri                 # A simulation has no child processes.
)

file(GLOB traces CONFIGURE_DEPENDS expected/*.txt)

foreach(trace IN LISTS traces)
    cmake_path(GET trace STEM name)
    isolates_add_output_test(conformance.${name} "${trace}"
        $<TARGET_FILE:isolates-conformance> ${name})

    if(NOT name IN_LIST unexplored)
        isolates_add_output_test(conformance.explore.${name} "${trace}"
            $<TARGET_FILE:isolates-conformance> --explore ${name})
    endif()
endforeach()
