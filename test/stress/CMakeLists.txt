# Spin checks each NAME.pml. Each NAME.py runs with ISOLATES_BIN naming the folder of our programs.

file(GLOB models CONFIGURE_DEPENDS *.pml)
foreach(model IN LISTS models)
    cmake_path(GET model STEM name)
    isolates_add_stress_test(model.${name}
        "${CMAKE_COMMAND}" "-DMODEL=${model}" "-DFOLDER=${CMAKE_CURRENT_BINARY_DIR}/${name}"
        -P "${PROJECT_SOURCE_DIR}/cmake/check_model.cmake")
endforeach()

file(GLOB scripts CONFIGURE_DEPENDS *.py)
foreach(script IN LISTS scripts)
    cmake_path(GET script STEM name)
    isolates_add_stress_test(script.${name}
        "${CMAKE_COMMAND}" -E env "ISOLATES_BIN=${CMAKE_RUNTIME_OUTPUT_DIRECTORY}"
        python3 "${script}")
endforeach()
