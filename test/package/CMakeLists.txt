# Uses the library as another project would, by each route. run.sh has the steps.

get_target_property(boost_headers Boost::headers INTERFACE_INCLUDE_DIRECTORIES)
set(environment
    "CMAKE=${CMAKE_COMMAND}"
    "CMAKE_GENERATOR=${CMAKE_GENERATOR}"
    "CXX=${CMAKE_CXX_COMPILER}"
    "LDFLAGS=${CMAKE_EXE_LINKER_FLAGS}"
    "BOOST_CONFIG=${Boost_DIR}"
    "BOOST_HEADERS=${boost_headers}")

foreach(route find_package fetch_content add_subdirectory include_flags pkg_config
    separate_compilation separate_option old_boost)
    add_test(NAME package.${route} COMMAND "${CMAKE_CURRENT_SOURCE_DIR}/run.sh" ${route})
    set_tests_properties(package.${route} PROPERTIES ENVIRONMENT "${environment}" TIMEOUT 300)
endforeach()

# These need Conan or vcpkg on the PATH, so only `ctest -C packagers` runs them.
foreach(route conan vcpkg)
    add_test(NAME package.${route} CONFIGURATIONS packagers
        COMMAND "${CMAKE_CURRENT_SOURCE_DIR}/run.sh" ${route})
    set_tests_properties(package.${route} PROPERTIES ENVIRONMENT "${environment}" TIMEOUT 300)
endforeach()

# Compiles every public header after the macros of foreign_macros.cpp.in.
set(includes "")
set(include_flags "-I${boost_headers}")
foreach(module IN LISTS isolates_modules)
    set(root "${isolates_${module}_headers}")
    file(GLOB_RECURSE headers CONFIGURE_DEPENDS RELATIVE "${root}" "${root}/*.hpp")
    list(FILTER headers EXCLUDE REGEX "/detail/|/src(/|\\.hpp$)")
    list(REMOVE_ITEM headers isolates/cobalt.hpp)  # Boost.Cobalt itself trips over Qt's `emit`.
    list(TRANSFORM headers REPLACE ".+" "#include <\\0>\n")
    string(APPEND includes ${headers})
    list(APPEND include_flags "-I${root}")
endforeach()
if(TARGET isolates::postgres)
    find_path(libpq_headers libpq-fe.h PATH_SUFFIXES postgresql pgsql)
    list(APPEND include_flags "-I${libpq_headers}")
endif()
configure_file(foreign_macros.cpp.in foreign_macros.cpp @ONLY)

add_test(NAME package.foreign_macros
    COMMAND "${CMAKE_CXX_COMPILER}" -std=c++20 -fsyntax-only ${include_flags}
        "${CMAKE_CURRENT_BINARY_DIR}/foreign_macros.cpp")
set_tests_properties(package.foreign_macros PROPERTIES TIMEOUT 300)

add_test(NAME package.unused_observatory
    COMMAND "${CMAKE_CXX_COMPILER}" -std=c++20 -O0 -pthread ${include_flags}
        "${CMAKE_CURRENT_SOURCE_DIR}/unused_observatory.cpp" -o unused_observatory)
set_tests_properties(package.unused_observatory PROPERTIES TIMEOUT 300)

add_test(NAME package.includes COMMAND python3 "${CMAKE_CURRENT_SOURCE_DIR}/check_includes.py")
