# It runs the same code as the tests of clusters, so one configuration of those will do.
if(NOT TARGET isolates::nats OR NOT TARGET isolates::postgres OR ISOLATES_SANITIZE)
    return()
endif()

isolates_add_transport_program(kv_cluster main.cpp)
target_link_libraries(kv_cluster PRIVATE isolates::nats isolates::postgres)

if(ISOLATES_BUILD_TESTS AND NOT CMAKE_CXX_COMPILER_ID STREQUAL GNU)
    set_target_properties(kv_cluster PROPERTIES EXCLUDE_FROM_ALL ON)
    return()
endif()

add_test(NAME sample.kv_cluster
    COMMAND python3 "${CMAKE_CURRENT_SOURCE_DIR}/demo.py" $<TARGET_FILE:kv_cluster>)
set_tests_properties(sample.kv_cluster PROPERTIES LABELS cluster TIMEOUT 180)
