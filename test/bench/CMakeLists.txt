isolates_add_program(isolates-bench
    main.cpp
    workloads/compute.cpp
    workloads/cpu.cpp
    workloads/flow.cpp
    workloads/lifecycle.cpp
    workloads/messaging.cpp
    workloads/microtasks.cpp
    workloads/ports.cpp
    workloads/remote.cpp
    workloads/requests.cpp
    workloads/testing.cpp
    workloads/timers.cpp
    workloads/tls.cpp
    workloads/values.cpp)

target_link_libraries(isolates-bench PRIVATE isolates::transport)

# Builds workloads/NAME.cpp as a program of its own, with the libraries that follow. It is optimized
# at the peers' level, so that the arithmetic which all share is compiled alike.
function(isolates_add_benchmark name)
    add_executable(isolates-bench-${name} workloads/${name}.cpp)
    target_link_libraries(isolates-bench-${name} PRIVATE isolates::actors ${ARGN})
    target_compile_options(isolates-bench-${name} PRIVATE $<$<CONFIG:Release>:-O2>)
    add_dependencies(isolates-bench isolates-bench-${name})
endfunction()

isolates_add_benchmark(savina)  # It has the everyday section too.
isolates_add_benchmark(context)
isolates_add_benchmark(entities)
isolates_add_benchmark(sockets)
isolates_add_benchmark(states)
isolates_add_benchmark(streams isolates::transport)
isolates_add_benchmark(topics)

# Its baselines call SQLite and libpq themselves.
if(TARGET isolates::sqlite AND TARGET isolates::postgres)
    isolates_add_benchmark(stores isolates::sqlite isolates::postgres)
endif()

# The responsiveness section.
isolates_add_program(isolates-bench-responsiveness workloads/responsiveness.cpp)
add_dependencies(isolates-bench isolates-bench-responsiveness)

# The growth, sizes and latency sections.
isolates_add_program(isolates-bench-growth workloads/growth.cpp)
add_dependencies(isolates-bench isolates-bench-growth)

# The wire section. It is a program of its own because its baseline is a compiled library.
if(TARGET isolates::serialization)
    add_executable(isolates-bench-wire workloads/wire.cpp)
    target_link_libraries(isolates-bench-wire PRIVATE isolates::serialization)
    add_dependencies(isolates-bench isolates-bench-wire)
endif()

# The observatory section. It is a library so that Boost.JSON's settings reach no other file.
if(TARGET isolates::observatory)
    add_library(isolates-bench-observed STATIC workloads/observed.cpp)
    target_link_libraries(isolates-bench-observed PRIVATE isolates::observatory)
    target_link_libraries(isolates-bench PRIVATE isolates-bench-observed)
    target_compile_definitions(isolates-bench PRIVATE BENCH_HAS_OBSERVATORY)
endif()

# The baseline of the service section.
isolates_add_program(kv_beast peers/kv_beast.cpp)
set_target_properties(kv_beast PROPERTIES EXCLUDE_FROM_ALL ON)

# The cluster section.
if(TARGET isolates::nats)
    add_executable(isolates-bench-cluster workloads/cluster.cpp)
    target_link_libraries(isolates-bench-cluster PRIVATE isolates::nats)
    add_dependencies(isolates-bench isolates-bench-cluster)

    isolates_add_benchmark(explored_cluster isolates::nats)
endif()
