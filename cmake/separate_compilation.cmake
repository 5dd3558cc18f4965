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

# Has isolates::NAME link a static library of the headers that follow, which is built only if a
# program links that target. Each folder that calls find_package has imported targets of its own,
# and they all share one library.
function(isolates_compile_target name)
    if(NOT TARGET isolates::${name})
        return()
    endif()

    set(library isolates-compiled-${name})
    if(NOT TARGET ${library})
        add_library(${library} STATIC EXCLUDE_FROM_ALL)
        set_target_properties(${library} PROPERTIES POSITION_INDEPENDENT_CODE ON)
        target_link_libraries(${library} PRIVATE isolates::${name})
        foreach(header IN LISTS ARGN)
            isolates_compile_header(${library} ${header})
        endforeach()
    endif()

    get_target_property(target isolates::${name} ALIASED_TARGET)
    if(NOT target)
        set(target isolates::${name})
    endif()

    # target_link_libraries refuses a target that a parent folder has imported.
    set_property(TARGET ${target} APPEND PROPERTY INTERFACE_LINK_LIBRARIES
        $<BUILD_INTERFACE:${library}>)
    set_property(TARGET ${target} APPEND PROPERTY INTERFACE_COMPILE_DEFINITIONS
        $<BUILD_INTERFACE:ISOLATES_SEPARATE_COMPILATION>
        $<BUILD_INTERFACE:ISOLATES_SEPARATE_TRANSPORT>
        $<BUILD_INTERFACE:BOOST_ASIO_SEPARATE_COMPILATION>)
endfunction()

# What the option ISOLATES_SEPARATE_COMPILATION does.
function(isolates_compile_separately)
    # Asio's TLS goes with the rest of Asio, for a program may use it without any node.
    set(core isolates/src.hpp boost/asio/impl/src.hpp)
    find_package(OpenSSL 3 QUIET)
    if(OpenSSL_FOUND)
        isolates_compile_target(actors ${core} boost/asio/ssl/impl/src.hpp)
        target_include_directories(isolates-compiled-actors SYSTEM PRIVATE "${OPENSSL_INCLUDE_DIR}")
    else()
        isolates_compile_target(actors ${core})
    endif()

    isolates_compile_target(processes isolates/transport/src/processes.hpp)
    isolates_compile_target(transport isolates/transport/src/transport.hpp)
    isolates_compile_target(nats isolates/transport/src/nats.hpp)
    isolates_compile_target(observatory isolates/transport/src/observatory.hpp)
    isolates_compile_target(sqlite isolates/transport/src/sqlite.hpp)
    isolates_compile_target(postgres isolates/transport/src/postgres.hpp)
endfunction()
