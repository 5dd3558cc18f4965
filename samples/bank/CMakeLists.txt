# The sanitizers see the same code in the tests of entities and of stores.
if(NOT TARGET isolates::sqlite OR ISOLATES_SANITIZE)
    return()
endif()

add_executable(bank main.cpp)
target_link_libraries(bank PRIVATE isolates::sqlite)
isolates_add_output_test(sample.bank "${CMAKE_CURRENT_SOURCE_DIR}/bank.expected" $<TARGET_FILE:bank>)
