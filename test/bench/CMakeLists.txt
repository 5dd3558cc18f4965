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

# The savina and everyday sections, at the peers' level, so that the arithmetic which all share is compiled alike.
add_executable(isolates-bench-savina workloads/savina.cpp)
target_link_libraries(isolates-bench-savina PRIVATE isolates::actors)
target_compile_options(isolates-bench-savina PRIVATE $<$<CONFIG:Release>:-O2>)

# The responsiveness section.
isolates_add_program(isolates-bench-responsiveness workloads/responsiveness.cpp)
add_dependencies(isolates-bench isolates-bench-responsiveness)

# The growth, sizes and latency sections.
isolates_add_program(isolates-bench-growth workloads/growth.cpp)
add_dependencies(isolates-bench isolates-bench-savina isolates-bench-growth)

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
endif()
