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

# Defines isolates::NAME, which links the other arguments, unless it exists or one of them doesn't.
function(isolates_add_feature name)
    foreach(library IN LISTS ARGN)
        if(NOT TARGET ${library} AND NOT EXISTS "${library}")
            return()
        endif()
    endforeach()
    if(TARGET isolates::${name})
        return()
    endif()

    add_library(isolates::${name} INTERFACE IMPORTED)
    target_link_libraries(isolates::${name} INTERFACE ${ARGN})

    # A parent project that added us as a subdirectory must see the target too.
    if(TARGET isolates_actors)
        set_target_properties(isolates::${name} PROPERTIES IMPORTED_GLOBAL TRUE)
    endif()
endfunction()

# Defines isolates::NAME, which links BASE and a C library, if that is installed. The other arguments
# are subfolders that may hold its header.
function(isolates_add_c_feature name base header library)
    string(TOUPPER "ISOLATES_${name}" prefix)
    find_path(${prefix}_INCLUDE_DIR ${header} PATH_SUFFIXES ${ARGN})
    find_library(${prefix}_LIBRARY ${library})
    if(${prefix}_INCLUDE_DIR)
        isolates_add_feature(${name} ${base} "${${prefix}_LIBRARY}")
    endif()
    if(TARGET isolates::${name})
        target_include_directories(isolates::${name} INTERFACE "${${prefix}_INCLUDE_DIR}")
    endif()
endfunction()

# Defines isolates::stacktrace. The stack of a throw needs Boost 1.85 and two compiled libraries;
# without them the target is the same as isolates::actors.
function(isolates_add_stacktrace_target)
    if(TARGET isolates::stacktrace)
        return()
    endif()
    isolates_add_feature(stacktrace isolates::actors)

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

# Defines the target of each feature whose compiled library is installed.
function(isolates_add_feature_targets)
    isolates_add_stacktrace_target()

    find_package(Boost 1.81 CONFIG QUIET OPTIONAL_COMPONENTS serialization json)
    isolates_add_feature(serialization isolates::actors Boost::serialization)
    isolates_add_feature(observatory isolates::processes Boost::json)

    find_package(OpenSSL 3 QUIET)
    if(OpenSSL_FOUND)
        isolates_add_feature(transport isolates::processes OpenSSL::SSL)
    endif()

    isolates_add_c_feature(nats isolates::transport nats/nats.h nats)
    isolates_add_c_feature(sqlite isolates::processes sqlite3.h sqlite3)
    isolates_add_c_feature(postgres isolates::processes libpq-fe.h pq postgresql pgsql)
endfunction()
