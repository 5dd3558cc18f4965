# Installs the copy of the library that this port is a part of, and downloads nothing.

set(VCPKG_BUILD_TYPE release)  # There are only headers.
set(VCPKG_POLICY_SKIP_COPYRIGHT_CHECK enabled)  # The project has no licence file to install.

# The port's features only bring dependencies. find_package(isolates) defines the target of each
# optional part whose library it finds.
get_filename_component(packaging "${CURRENT_PORT_DIR}/../.." ABSOLUTE)
vcpkg_cmake_configure(SOURCE_PATH "${packaging}")
vcpkg_cmake_install()
vcpkg_cmake_config_fixup(CONFIG_PATH share/cmake/isolates)

# vcpkg wants a pkg-config file that names a library to be under lib.
file(MAKE_DIRECTORY "${CURRENT_PACKAGES_DIR}/lib")
file(RENAME "${CURRENT_PACKAGES_DIR}/share/pkgconfig" "${CURRENT_PACKAGES_DIR}/lib/pkgconfig")
vcpkg_fixup_pkgconfig(SKIP_CHECK)  # The optional parts' files require what may not be installed.

file(INSTALL "${CURRENT_PORT_DIR}/usage" DESTINATION "${CURRENT_PACKAGES_DIR}/share/${PORT}")
