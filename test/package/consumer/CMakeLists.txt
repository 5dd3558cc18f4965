cmake_minimum_required(VERSION 3.21)
project(consumer LANGUAGES CXX)

if(ROUTE STREQUAL "find_package")
    find_package(isolates 1.0 REQUIRED)
elseif(ROUTE STREQUAL "fetch_content")
    include(FetchContent)
    FetchContent_Declare(isolates GIT_REPOSITORY "file://${LIBRARY}" GIT_TAG main)
    FetchContent_MakeAvailable(isolates)
else()
    add_subdirectory("${LIBRARY}" isolates)
endif()

add_executable(minimal minimal.cpp)
target_link_libraries(minimal PRIVATE isolates::actors)

add_executable(counter counter.cpp)
target_link_libraries(counter PRIVATE isolates::actors)

add_executable(traced traced.cpp)
target_link_libraries(traced PRIVATE isolates::stacktrace)

add_executable(copied copied.cpp)
target_link_libraries(copied PRIVATE isolates::serialization)

add_executable(simulated simulated.cpp)
target_link_libraries(simulated PRIVATE isolates::testing)

add_executable(observed observed.cpp)
target_link_libraries(observed PRIVATE isolates::observatory)

add_executable(linked linked.cpp)
target_link_libraries(linked PRIVATE isolates::transport)

add_executable(clustered clustered.cpp)
target_link_libraries(clustered PRIVATE isolates::nats)

add_executable(stored stored.cpp)
target_link_libraries(stored PRIVATE isolates::sqlite isolates::postgres)

if(SEPARATE)
    isolates_add_compiled_library(compiled ASIO_SSL)
    target_link_libraries(counter PRIVATE compiled)
    target_link_libraries(linked PRIVATE compiled)
endif()
