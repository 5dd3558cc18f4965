# Searches every state of the Spin model MODEL for failed assertions and invalid end states.
# The verifier, and the trail that leads to an error, are left in FOLDER.

cmake_minimum_required(VERSION 3.21)

file(REMOVE_RECURSE "${FOLDER}")
file(COPY "${MODEL}" DESTINATION "${FOLDER}")
cmake_path(GET MODEL FILENAME name)
cmake_path(GET MODEL PARENT_PATH includes)

set(options WORKING_DIRECTORY "${FOLDER}" COMMAND_ERROR_IS_FATAL ANY)
execute_process(COMMAND spin "-E-I${includes}" -a "${name}" ${options})
execute_process(COMMAND cc -O2 -w -DSAFETY -DNOCLAIM -DCOLLAPSE -DMEMLIM=8192 pan.c -o pan
    ${options})
execute_process(COMMAND ./pan -m5000000 OUTPUT_VARIABLE report ECHO_OUTPUT_VARIABLE ${options})

# The verifier exits with 0 whatever it finds.
if(NOT report MATCHES "errors: 0\n")
    message(FATAL_ERROR "Spin found an error. To replay it: cd ${FOLDER} && spin -t -p ${name}")
endif()

if(report MATCHES "Search not completed|max search depth too small|out of memory|MEMLIM bound")
    message(FATAL_ERROR "Spin did not search every state. Shrink the model or raise the limits.")
endif()
