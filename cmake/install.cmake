# Installs the headers and what find_package(isolates) needs.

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
