# Installs the library without configuring its tests and samples. The Conan recipe and the vcpkg
# port use this project, and so can a distribution's package.

cmake_minimum_required(VERSION 3.21...3.31)
project(isolates-package LANGUAGES CXX)

set(ISOLATES_INSTALL ON)
add_subdirectory(.. isolates)
