# It runs the same code as the tests of entities and stores, so one configuration of those will do.
if(NOT TARGET isolates::sqlite OR ISOLATES_SANITIZE)
    return()
endif()

add_executable(bank main.cpp)
target_link_libraries(bank PRIVATE isolates::sqlite)

if(ISOLATES_BUILD_TESTS AND NOT CMAKE_CXX_COMPILER_ID STREQUAL GNU)
    set_target_properties(bank PROPERTIES EXCLUDE_FROM_ALL ON)
    return()
endif()

isolates_add_output_test(sample.bank "${CMAKE_CURRENT_SOURCE_DIR}/bank.expected" $<TARGET_FILE:bank>)
