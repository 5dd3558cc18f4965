# Installs the headers, what find_package(isolates) needs, and the files for pkg-config and gdb.

include(CMakePackageConfigHelpers)

set(package_dir "${CMAKE_INSTALL_DATADIR}/cmake/isolates")

foreach(module IN LISTS isolates_modules)
    install(DIRECTORY "${isolates_${module}_headers}/" TYPE INCLUDE)
    install(TARGETS isolates_${module} EXPORT isolates-targets
        INCLUDES DESTINATION "${CMAKE_INSTALL_INCLUDEDIR}")
endforeach()

install(EXPORT isolates-targets NAMESPACE isolates:: DESTINATION "${package_dir}")

write_basic_package_version_file("${PROJECT_BINARY_DIR}/isolates-config-version.cmake"
    COMPATIBILITY SameMajorVersion
    ARCH_INDEPENDENT)

install(
    FILES
        cmake/dependencies.cmake
        cmake/isolates-config.cmake
        cmake/separate_compilation.cmake
        "${PROJECT_BINARY_DIR}/isolates-config-version.cmake"
    DESTINATION "${package_dir}")

install(DIRECTORY packaging/gdb DESTINATION "${CMAKE_INSTALL_DATADIR}/isolates"
    PATTERN __pycache__ EXCLUDE)

# Installs NAME.pc. Its paths start from its own folder, so the prefix can be moved afterwards.
function(isolates_install_pkg_config name description)
    cmake_parse_arguments(PARSE_ARGV 2 arg "" "REQUIRES;CFLAGS;LIBS" "")

    cmake_path(RELATIVE_PATH CMAKE_INSTALL_PREFIX
        BASE_DIRECTORY "${CMAKE_INSTALL_FULL_DATADIR}/pkgconfig" OUTPUT_VARIABLE path_to_prefix)
    cmake_path(RELATIVE_PATH CMAKE_INSTALL_FULL_INCLUDEDIR
        BASE_DIRECTORY "${CMAKE_INSTALL_PREFIX}" OUTPUT_VARIABLE path_to_headers)

    configure_file(packaging/isolates.pc.in ${name}.pc @ONLY)
    install(FILES "${PROJECT_BINARY_DIR}/${name}.pc"
        DESTINATION "${CMAKE_INSTALL_DATADIR}/pkgconfig")
endfunction()

if(WIN32)
    set(system_flags "")
    set(system_libraries "-lws2_32 -lmswsock")
else()
    set(system_flags "-pthread")
    set(system_libraries "-pthread")
endif()

# No file names a standard, because -std=c++20 would override the user's choice of a later one.
isolates_install_pkg_config(isolates "${PROJECT_DESCRIPTION}"
    CFLAGS "-I\${includedir} ${system_flags}" LIBS "${system_libraries}")
isolates_install_pkg_config(isolates-serialization "Deep copies of messages by Boost.Serialization"
    REQUIRES "isolates" LIBS "-lboost_serialization")
isolates_install_pkg_config(isolates-observatory "A live web page of a program's isolates"
    REQUIRES "isolates" LIBS "-lboost_json")
isolates_install_pkg_config(isolates-transport "Links between nodes, over TLS"
    REQUIRES "isolates, openssl >= 3")
isolates_install_pkg_config(isolates-nats "Clusters of nodes, through a NATS server"
    REQUIRES "isolates-transport, libnats")
isolates_install_pkg_config(isolates-sqlite "A store for entities, in an SQLite file"
    REQUIRES "isolates, sqlite3 >= 3.37")
isolates_install_pkg_config(isolates-postgres "A store for entities, in PostgreSQL"
    REQUIRES "isolates, libpq >= 14")
