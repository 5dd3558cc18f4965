# Header-only, since the library that the other tests share has too little debug information.
add_executable(isolates-debuggee debuggee.cpp)
target_link_libraries(isolates-debuggee PRIVATE isolates-header-only)
target_compile_options(isolates-debuggee PRIVATE -g2)

add_test(NAME gdb
    COMMAND "${CMAKE_COMMAND}" -E env DEBUGGEE=$<TARGET_FILE:isolates-debuggee>
        python3 -B "${CMAKE_CURRENT_SOURCE_DIR}/gdb_test.py")
set_tests_properties(gdb PROPERTIES TIMEOUT 180)
