# Runs COMMAND, a list. Fails unless it succeeds and prints exactly the text of the file EXPECTED.

cmake_minimum_required(VERSION 3.21)

execute_process(COMMAND ${COMMAND} OUTPUT_VARIABLE actual RESULT_VARIABLE status)
file(READ "${EXPECTED}" expected)

if(NOT status EQUAL 0)
    message("${actual}")
    message(FATAL_ERROR "The program failed: ${status}")
endif()

if(NOT actual STREQUAL expected)
    message("--- expected\n${expected}--- actual\n${actual}---")
    message(FATAL_ERROR "The output differs from ${EXPECTED}")
endif()
