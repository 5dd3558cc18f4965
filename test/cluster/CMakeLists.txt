# The tests of clusters, which `ctest -L cluster` selects. They start nats-server themselves.

if(NOT TARGET isolates::nats)
    message(STATUS "Clusters are not tested: the NATS C client (libnats-dev) was not found")
    return()
endif()

isolates_add_transport_program(isolates-cluster
    certified_members_test.cpp clustered_entities_test.cpp crashing_members_test.cpp
    explored_test.cpp leaving_test.cpp nats_test.cpp simulated_cluster_test.cpp topics_test.cpp)
target_link_libraries(isolates-cluster PRIVATE isolates::nats isolates-doctest)
isolates_compile_together(isolates-cluster)
target_compile_definitions(isolates-cluster PRIVATE
    "CERTIFICATES=\"${PROJECT_BINARY_DIR}/test/transport/certificates\""
    "SOURCE_FOLDER=\"${CMAKE_CURRENT_SOURCE_DIR}\"")
add_dependencies(isolates-cluster isolates-certificates)
add_dependencies(isolates-unit-programs isolates-cluster)

# Adds the tests cluster.NAME and stress.cluster.NAME from the filters that follow.
function(isolates_add_cluster_test name)
    add_test(NAME cluster.${name} COMMAND isolates-cluster ${ARGN})
    set_tests_properties(cluster.${name} PROPERTIES TIMEOUT 300)
    isolates_add_stress_test(cluster.${name} isolates-cluster ${ARGN})
    set_tests_properties(cluster.${name} stress.cluster.${name} PROPERTIES LABELS cluster)
endfunction()

isolates_add_cluster_test(simulated --source-file=*/simulated_cluster_test.cpp)
isolates_add_cluster_test(leaving --source-file=*/leaving_test.cpp)
isolates_add_cluster_test(crashing --source-file=*/crashing_members_test.cpp)
isolates_add_cluster_test(entities --source-file=*/clustered_entities_test.cpp)
isolates_add_cluster_test(explored_entities "--test-case=explored: entities*")
isolates_add_cluster_test(explored_streams "--test-case=explored: a stream*")
isolates_add_cluster_test(explored_members "--test-case=explored: a cluster*")
isolates_add_cluster_test(topics --source-file=*/topics_test.cpp)
isolates_add_cluster_test(certificates --source-file=*/certified_members_test.cpp)
isolates_add_cluster_test(nats --source-file=*/nats_test.cpp --test-suite-exclude=processes)
set_tests_properties(cluster.nats PROPERTIES COST 100)  # The longest test starts first.

# Many processes run the same code as the tests above, so one compiler without a sanitizer will do.
if(NOT ISOLATES_SANITIZE AND CMAKE_CXX_COMPILER_ID STREQUAL GNU)
    isolates_add_cluster_test(processes --test-suite=processes)
endif()
