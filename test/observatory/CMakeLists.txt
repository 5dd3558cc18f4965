function(isolates_add_observatory_test name)
    add_test(NAME observatory.${name} COMMAND ${ARGN})
    set_tests_properties(observatory.${name} PROPERTIES LABELS observatory TIMEOUT 180)
endfunction()

isolates_add_unit_program(isolates-unit-inspection inspection_test.cpp)
isolates_add_observatory_test(inspection isolates-unit-inspection)
isolates_add_stress_test(observatory.inspection isolates-unit-inspection)
