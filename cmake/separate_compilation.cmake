# Shared by the source tree and the installed package.

# Adds a source that includes HEADER to the target NAME. A linker takes only the sources that a
# program needs, so one that has Asio's compiled code already keeps its own.
function(isolates_compile_header name header)
    string(MAKE_C_IDENTIFIER "${header}" stem)
    set(source "${CMAKE_CURRENT_BINARY_DIR}/${name}-sources/${stem}.cpp")
    file(CONFIGURE OUTPUT "${source}" CONTENT "#include <${header}>\n")
    target_sources(${name} PRIVATE "${source}")
endfunction()

# Defines NAME, a static library that is linked in place of isolates::actors, and is built with the
# caller's flags. ASIO compiles Asio into it as well. ASIO_SSL adds the part of Asio that nodes need.
function(isolates_add_compiled_library name)
    cmake_parse_arguments(PARSE_ARGV 1 with "ASIO;ASIO_SSL" "" "")
    if(with_UNPARSED_ARGUMENTS)
        message(FATAL_ERROR "Expected ASIO or ASIO_SSL, but got: ${with_UNPARSED_ARGUMENTS}")
    endif()

    add_library(${name} STATIC)
    set_target_properties(${name} PROPERTIES POSITION_INDEPENDENT_CODE ON)
    target_link_libraries(${name} PUBLIC isolates::actors)
    target_compile_definitions(${name} PUBLIC ISOLATES_SEPARATE_COMPILATION)
    isolates_compile_header(${name} isolates/src.hpp)

    if(with_ASIO OR with_ASIO_SSL)
        target_compile_definitions(${name} PUBLIC BOOST_ASIO_SEPARATE_COMPILATION)
        isolates_compile_header(${name} boost/asio/impl/src.hpp)
    endif()

    if(with_ASIO_SSL)
        target_link_libraries(${name} PRIVATE isolates::transport)
        isolates_compile_header(${name} boost/asio/ssl/impl/src.hpp)
    endif()
endfunction()
