# What find_package(isolates) reads once the library is installed.

include("${CMAKE_CURRENT_LIST_DIR}/dependencies.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/separate_compilation.cmake")

isolates_find_dependencies(isolates_NOT_FOUND_MESSAGE)
if(isolates_NOT_FOUND_MESSAGE)
    set(isolates_FOUND FALSE)
    return()
endif()

include("${CMAKE_CURRENT_LIST_DIR}/isolates-targets.cmake")
isolates_add_feature_targets()

if(ISOLATES_SEPARATE_COMPILATION)
    isolates_compile_separately()
endif()
