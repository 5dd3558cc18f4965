add_test(NAME service.kv
    COMMAND python3 "${CMAKE_CURRENT_SOURCE_DIR}/kv_service_test.py" $<TARGET_FILE:kv_service>)
set_tests_properties(service.kv PROPERTIES TIMEOUT 120)

if(TARGET kv_split)
    add_test(NAME service.kv_split
        COMMAND python3 "${CMAKE_CURRENT_SOURCE_DIR}/kv_split_test.py" $<TARGET_FILE:kv_split>)
    set_tests_properties(service.kv_split PROPERTIES TIMEOUT 60)
endif()

add_test(NAME service.telemetry
    COMMAND python3 "${CMAKE_CURRENT_SOURCE_DIR}/telemetry_test.py" $<TARGET_FILE:telemetry>)
set_tests_properties(service.telemetry PROPERTIES TIMEOUT 120)

isolates_add_program(isolates-simulated-samples simulated_test.cpp simulated_telemetry_test.cpp)
target_link_libraries(isolates-simulated-samples PRIVATE isolates-doctest-main)
add_test(NAME service.simulated COMMAND isolates-simulated-samples)
set_tests_properties(service.simulated PROPERTIES TIMEOUT 180)
