isolates_add_program(isolates-bench
    main.cpp
    workloads/cpu.cpp
    workloads/lifecycle.cpp
    workloads/messaging.cpp
    workloads/ports.cpp
    workloads/requests.cpp
    workloads/timers.cpp)
