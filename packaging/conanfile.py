"""The Conan 2 recipe. From the root of the repository, run `conan create packaging`."""

# Conan need not be installed where this file is checked. It also replaces `settings` and `options`
# with objects of its own before it calls a method.
# mypy: disable-error-code="import, misc, attr-defined"

import re
from pathlib import Path

from conan import ConanFile
from conan.tools.build import check_min_cppstd
from conan.tools.cmake import CMake, cmake_layout
from conan.tools.files import copy

SOURCES = (
    "CMakeLists.txt",
    "cmake/*",
    "packaging/CMakeLists.txt",
    "packaging/gdb/*.py",
    "packaging/isolates.pc.in",
    "actors/*",
    "scheduler/*",
    "serialization/*",
    "transport/*",
)


class IsolatesRecipe(ConanFile):
    name = "isolates"
    description = "Actors with the semantics of Dart's isolates, on Boost.Asio"
    topics = ("actors", "asio", "concurrency", "header-only")

    package_type = "header-library"
    settings = ("os", "arch", "compiler", "build_type")
    options = {"with_openssl": [True, False]}
    default_options = {"with_openssl": False}
    options_description = {"with_openssl": "Require OpenSSL, which isolates::transport links"}
    generators = ("CMakeDeps", "CMakeToolchain")

    def set_version(self) -> None:
        project = (Path(self.recipe_folder).parent / "CMakeLists.txt").read_text(encoding="utf-8")
        self.version = re.findall(r"project\(isolates\s+VERSION (\S+)", project)[0]

    def export_sources(self) -> None:
        for pattern in SOURCES:
            copy(self, pattern, Path(self.recipe_folder).parent, self.export_sources_folder)

    def layout(self) -> None:
        cmake_layout(self)

    def requirements(self) -> None:
        self.requires("boost/[>=1.81 <2]")
        if self.options.get_safe("with_openssl"):
            self.requires("openssl/[>=3 <4]")

    def validate(self) -> None:
        if self.settings.get_safe("compiler.cppstd"):
            check_min_cppstd(self, 20)

    def package_id(self) -> None:
        self.info.clear()

    def build(self) -> None:
        CMake(self).configure(build_script_folder="packaging")

    def package(self) -> None:
        CMake(self).install()

    def package_info(self) -> None:
        self.cpp_info.bindirs = []
        self.cpp_info.libdirs = []
        if self.settings.get_safe("os") == "Windows":
            self.cpp_info.system_libs = ["ws2_32", "mswsock"]
        else:
            self.cpp_info.system_libs = ["pthread"]

        # A CMake project reads the library's own package file. One that Conan generated would
        # lack the optional targets and separate compilation.
        self.cpp_info.set_property("cmake_find_mode", "none")
        self.cpp_info.builddirs = ["share/cmake/isolates"]
