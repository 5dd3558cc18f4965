# Shared by the source tree and the installed package, so that both use the consumer's own Boost.
# These are functions in order to leave the consumer's Boost_* variables alone.

# Defines Boost::headers and Threads::Threads. Sets PROBLEM to what the user must fix, if anything.
function(isolates_find_dependencies problem)
    find_package(Threads QUIET)
    find_package(Boost 1.81 CONFIG QUIET)

    set(text "")
    if(NOT Boost_FOUND)
        set(found "none")
        if(Boost_CONSIDERED_VERSIONS)
            list(REMOVE_DUPLICATES Boost_CONSIDERED_VERSIONS)
            list(JOIN Boost_CONSIDERED_VERSIONS ", " found)
        endif()
        string(CONCAT text
            "isolates needs Boost 1.81 or newer, but found ${found}. "
            "Install a newer one (on Debian 12: apt install libboost1.81-dev), "
            "or name its prefix with -DBoost_ROOT=DIR.")
    elseif(NOT Threads_FOUND)
        set(text "isolates needs threads, but CMake found no thread library for this compiler.")
    endif()
    set(${problem} "${text}" PARENT_SCOPE)
endfunction()

# Defines isolates::stacktrace. The stack of a throw needs Boost 1.85 and two compiled libraries;
# without them the target is the same as isolates::actors.
function(isolates_add_stacktrace_target)
    if(TARGET isolates::stacktrace)
        return()
    endif()
    add_library(isolates::stacktrace INTERFACE IMPORTED)
    target_link_libraries(isolates::stacktrace INTERFACE isolates::actors)

    # A parent project that added us as a subdirectory must see the target too.
    if(TARGET isolates_actors)
        set_target_properties(isolates::stacktrace PROPERTIES IMPORTED_GLOBAL TRUE)
    endif()

    find_package(Boost 1.81 CONFIG QUIET
        OPTIONAL_COMPONENTS stacktrace_from_exception stacktrace_backtrace stacktrace_basic)
    if(NOT TARGET Boost::stacktrace_from_exception)
        return()
    endif()

    if(TARGET Boost::stacktrace_backtrace)
        set(backend Boost::stacktrace_backtrace)
    elseif(TARGET Boost::stacktrace_basic)
        set(backend Boost::stacktrace_basic)
        # This backend can name only the functions that the program exports.
        target_link_options(isolates::stacktrace INTERFACE $<$<PLATFORM_ID:Linux>:-rdynamic>)
    else()
        return()
    endif()

    target_compile_definitions(isolates::stacktrace INTERFACE ISOLATES_WITH_STACKTRACE)
    target_link_libraries(isolates::stacktrace INTERFACE
        Boost::stacktrace_from_exception ${backend} ${CMAKE_DL_LIBS})
endfunction()

# Defines isolates::serialization, for deep copies, if Boost.Serialization is installed.
function(isolates_add_serialization_target)
    if(TARGET isolates::serialization)
        return()
    endif()

    find_package(Boost 1.81 CONFIG QUIET OPTIONAL_COMPONENTS serialization)
    if(NOT TARGET Boost::serialization)
        return()
    endif()

    add_library(isolates::serialization INTERFACE IMPORTED)
    target_link_libraries(isolates::serialization INTERFACE isolates::actors Boost::serialization)

    # A parent project that added us as a subdirectory must see the target too.
    if(TARGET isolates_actors)
        set_target_properties(isolates::serialization PROPERTIES IMPORTED_GLOBAL TRUE)
    endif()
endfunction()

# Defines isolates::transport, for nodes and links, if OpenSSL 3 is installed.
function(isolates_add_transport_target)
    if(TARGET isolates::transport)
        return()
    endif()

    find_package(OpenSSL 3 QUIET)
    if(NOT OpenSSL_FOUND)
        return()
    endif()

    add_library(isolates::transport INTERFACE IMPORTED)
    target_link_libraries(isolates::transport INTERFACE isolates::processes OpenSSL::SSL)

    # A parent project that added us as a subdirectory must see the target too.
    if(TARGET isolates_actors)
        set_target_properties(isolates::transport PROPERTIES IMPORTED_GLOBAL TRUE)
    endif()
endfunction()

# Defines isolates::nats, for clusters, if isolates::transport and the NATS C client are there.
function(isolates_add_nats_target)
    if(TARGET isolates::nats OR NOT TARGET isolates::transport)
        return()
    endif()

    find_path(ISOLATES_NATS_INCLUDE_DIR nats/nats.h)
    find_library(ISOLATES_NATS_LIBRARY nats)
    if(NOT ISOLATES_NATS_INCLUDE_DIR OR NOT ISOLATES_NATS_LIBRARY)
        return()
    endif()

    add_library(isolates::nats INTERFACE IMPORTED)
    target_include_directories(isolates::nats INTERFACE "${ISOLATES_NATS_INCLUDE_DIR}")
    target_link_libraries(isolates::nats INTERFACE isolates::transport "${ISOLATES_NATS_LIBRARY}")

    # A parent project that added us as a subdirectory must see the target too.
    if(TARGET isolates_actors)
        set_target_properties(isolates::nats PROPERTIES IMPORTED_GLOBAL TRUE)
    endif()
endfunction()

# Defines isolates::observatory, if Boost.JSON is installed.
function(isolates_add_observatory_target)
    if(TARGET isolates::observatory)
        return()
    endif()

    find_package(Boost 1.81 CONFIG QUIET OPTIONAL_COMPONENTS json)
    if(NOT TARGET Boost::json)
        return()
    endif()

    add_library(isolates::observatory INTERFACE IMPORTED)
    target_link_libraries(isolates::observatory INTERFACE isolates::processes Boost::json)

    # A parent project that added us as a subdirectory must see the target too.
    if(TARGET isolates_actors)
        set_target_properties(isolates::observatory PROPERTIES IMPORTED_GLOBAL TRUE)
    endif()
endfunction()
