# A bank on real processes, which `ctest -L bank` selects. It starts nats-server and PostgreSQL.

if(NOT TARGET isolates::nats OR NOT TARGET isolates::postgres)
    return()
endif()

add_executable(isolates-bank-node node.cpp)
target_link_libraries(isolates-bank-node PRIVATE isolates::nats isolates::postgres)

# It runs the same code as the tests of entities, stores and clusters, so one configuration will do.
if(ISOLATES_SANITIZE OR NOT CMAKE_CXX_COMPILER_ID STREQUAL GNU)
    set_target_properties(isolates-bank-node PROPERTIES EXCLUDE_FROM_ALL ON)
    return()
endif()

set(proof python3 -B "${CMAKE_CURRENT_SOURCE_DIR}/proof.py" $<TARGET_FILE:isolates-bank-node>)

add_test(NAME bank.fenced COMMAND ${proof})
add_test(NAME bank.unfenced COMMAND ${proof} --fence none)
set_tests_properties(bank.fenced bank.unfenced PROPERTIES LABELS bank TIMEOUT 600)

isolates_add_stress_test(bank.fenced ${proof} --seconds 300)
isolates_add_stress_test(bank.unfenced ${proof} --fence none)
isolates_add_stress_test(bank.unfenced_reads ${proof} --fence writes_only)
