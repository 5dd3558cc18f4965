# Runs COMPILE, a list, on SOURCE with CASE_${CASE} defined.
# Fails unless the first error contains the text of that case's `// error:` line.

cmake_minimum_required(VERSION 3.21)

file(READ "${SOURCE}" text)
if(NOT text MATCHES "\\(CASE_${CASE}\\)\n( *//[^\n]*\n)* *// error: ([^\n]+)")
    message(FATAL_ERROR "CASE_${CASE} in ${SOURCE} needs a line `// error: TEXT` below it.")
endif()
set(expected "${CMAKE_MATCH_2}")

set(ENV{LC_ALL} C)
execute_process(COMMAND ${COMPILE} -DCASE_${CASE} "${SOURCE}"
    ERROR_VARIABLE output
    RESULT_VARIABLE status)

if(status EQUAL 0)
    message(FATAL_ERROR "It compiled, but should have failed with: ${expected}")
endif()

string(REGEX MATCH ": (fatal )?error: [^\n]*" first_error "${output}")
string(FIND "${first_error}" "${expected}" position)
if(position EQUAL -1)
    message("${output}")
    message(FATAL_ERROR "The first error does not contain: ${expected}")
endif()
