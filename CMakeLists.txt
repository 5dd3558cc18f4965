cmake_minimum_required(VERSION 3.21...3.31)

project(isolates
    VERSION 1.0.0
    DESCRIPTION "Actors with the semantics of Dart's isolates, on Boost.Asio"
    LANGUAGES CXX)

include(GNUInstallDirs)
include(cmake/dependencies.cmake)
include(cmake/separate_compilation.cmake)

isolates_find_dependencies(missing)
if(missing)
    message(FATAL_ERROR "${missing}")
endif()

# Defines isolates::NAME, whose headers are in FOLDER/include. The other arguments are linked.
function(isolates_add_module name folder)
    add_library(isolates_${name} INTERFACE)
    add_library(isolates::${name} ALIAS isolates_${name})
    set_target_properties(isolates_${name} PROPERTIES EXPORT_NAME ${name})
    target_compile_features(isolates_${name} INTERFACE cxx_std_20)
    target_include_directories(isolates_${name} INTERFACE
        "$<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/${folder}/include>")
    target_link_libraries(isolates_${name} INTERFACE ${ARGN})

    set(isolates_modules ${isolates_modules} ${name} PARENT_SCOPE)
    set(isolates_${name}_headers "${PROJECT_SOURCE_DIR}/${folder}/include" PARENT_SCOPE)
endfunction()

set(isolates_modules "")
isolates_add_module(scheduler scheduler Boost::headers Threads::Threads)
if(WIN32)
    target_link_libraries(isolates_scheduler INTERFACE ws2_32 mswsock)
endif()
# A plug-in that the program loads must find the library's state in it, and not bring its own.
target_link_options(isolates_scheduler INTERFACE
    "$<$<PLATFORM_ID:Linux>:LINKER:--export-dynamic-symbol=*8isolates*>")
isolates_add_module(sendable serialization Boost::headers)
isolates_add_module(actors actors isolates::scheduler isolates::sendable)
isolates_add_module(testing actors isolates::actors)
isolates_add_module(processes transport isolates::actors)
isolates_add_feature_targets()

option(ISOLATES_SEPARATE_COMPILATION "Compile the library and Asio once, not in every file" OFF)
if(ISOLATES_SEPARATE_COMPILATION AND NOT PROJECT_IS_TOP_LEVEL)
    isolates_compile_separately()
endif()

option(ISOLATES_INSTALL "Install the headers and the CMake package" ${PROJECT_IS_TOP_LEVEL})
if(ISOLATES_INSTALL)
    include(cmake/install.cmake)
endif()

if(PROJECT_IS_TOP_LEVEL)
    include(cmake/development.cmake)
endif()
