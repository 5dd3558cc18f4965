function(isolates_add_observatory_test name)
    add_test(NAME observatory.${name} COMMAND ${ARGN})
    set_tests_properties(observatory.${name} PROPERTIES LABELS observatory TIMEOUT 180)
endfunction()

foreach(name inspection server)
    isolates_add_unit_program(isolates-unit-${name} ${name}_test.cpp)
    isolates_add_observatory_test(${name} isolates-unit-${name})
    isolates_add_stress_test(observatory.${name} isolates-unit-${name})
endforeach()

target_link_libraries(isolates-unit-server PRIVATE isolates::observatory isolates::transport)
set_target_properties(isolates-unit-server PROPERTIES DISABLE_PRECOMPILE_HEADERS ON)

isolates_add_observatory_test(embedded_page
    python3 "${PROJECT_SOURCE_DIR}/transport/observatory_page/embed.py" --check)

if(ISOLATES_TEST_WITH_TOOLS)
    # Debian's Selenium is for Debian's Python, which need not be first on the path.
    find_program(ISOLATES_PYTHON python3 HINTS /usr/bin REQUIRED)

    foreach(name page prometheus)
        isolates_add_observatory_test(${name}
            "${CMAKE_COMMAND}" -E env OBSERVED_SHOP=$<TARGET_FILE:observed_shop>
            "${ISOLATES_PYTHON}" -B "${CMAKE_CURRENT_SOURCE_DIR}/${name}_test.py")
    endforeach()
    set_tests_properties(observatory.page PROPERTIES TIMEOUT 400)
endif()
