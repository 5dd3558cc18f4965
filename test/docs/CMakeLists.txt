# The examples themselves are built and run by samples/CMakeLists.txt.

add_test(NAME docs.examples COMMAND python3 "${CMAKE_CURRENT_SOURCE_DIR}/check_examples.py")
