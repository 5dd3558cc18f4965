# The tests of the stores, which `ctest -L stores` selects. They start PostgreSQL themselves.

if(NOT TARGET isolates::sqlite OR NOT TARGET isolates::postgres)
    message(STATUS "Stores are not tested: libsqlite3-dev or libpq-dev was not found")
    return()
endif()

file(GLOB tests CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}" *_test.cpp)
add_executable(isolates-stores ${tests})
target_link_libraries(isolates-stores PRIVATE isolates::sqlite isolates::postgres
    isolates-doctest-main)
target_compile_definitions(isolates-stores PRIVATE "STORES_FOLDER=\"${CMAKE_CURRENT_SOURCE_DIR}\"")
isolates_compile_together(isolates-stores)
add_dependencies(isolates-unit-programs isolates-stores)

foreach(source IN LISTS tests)
    cmake_path(GET source STEM name)
    add_test(NAME stores.${name} COMMAND isolates-stores "--source-file=*/${source}")
    set_tests_properties(stores.${name} PROPERTIES TIMEOUT 300 LABELS stores)
endforeach()
