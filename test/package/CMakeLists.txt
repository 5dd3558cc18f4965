# Uses the library as another project would, by each route. run.sh has the steps.

get_target_property(boost_headers Boost::headers INTERFACE_INCLUDE_DIRECTORIES)
set(environment
    "CMAKE=${CMAKE_COMMAND}"
    "CMAKE_GENERATOR=${CMAKE_GENERATOR}"
    "CXX=${CMAKE_CXX_COMPILER}"
    "LDFLAGS=${CMAKE_EXE_LINKER_FLAGS}"
    "BOOST_CONFIG=${Boost_DIR}"
    "BOOST_HEADERS=${boost_headers}")

foreach(route find_package fetch_content add_subdirectory include_flags separate_compilation
    old_boost)
    add_test(NAME package.${route} COMMAND "${CMAKE_CURRENT_SOURCE_DIR}/run.sh" ${route})
    set_tests_properties(package.${route} PROPERTIES ENVIRONMENT "${environment}" TIMEOUT 300)
endforeach()
