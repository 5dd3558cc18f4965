# doctest's implementation, and the same with a main.
add_library(isolates-doctest STATIC doctest.cpp)
target_link_libraries(isolates-doctest PUBLIC doctest::doctest)
add_library(isolates-doctest-main OBJECT main.cpp)
target_link_libraries(isolates-doctest-main PUBLIC isolates-doctest)

# The target isolates-unit-programs builds every program of this folder.
add_custom_target(isolates-unit-programs)
add_dependencies(isolates-quick-programs isolates-unit-programs isolates-conformance)

function(isolates_add_unit_program name)
    isolates_add_program(${name} ${ARGN})
    target_link_libraries(${name} PRIVATE isolates-doctest-main)
    add_dependencies(isolates-unit-programs ${name})
endfunction()

function(isolates_add_unit_test name)
    add_test(NAME unit.${name} COMMAND ${ARGN})
    set_tests_properties(unit.${name} PROPERTIES TIMEOUT 180)
    isolates_add_stress_test(unit.${name} ${ARGN})
endfunction()

# The files of this folder form one program, which ctest runs once per file.
file(GLOB sources CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}" *.cpp)
list(REMOVE_ITEM sources doctest.cpp main.cpp)
if(WIN32)
    list(REMOVE_ITEM sources wire_value_test.cpp)  # It needs the transport.
endif()
isolates_add_unit_program(isolates-unit ${sources})
target_link_libraries(isolates-unit PRIVATE isolates::processes)
isolates_compile_together(isolates-unit)

# Wine can't take a socket off a completion port, which `transfer` needs.
set(exclusions "")
if(CMAKE_CROSSCOMPILING_EMULATOR STREQUAL wine)
    set(exclusions "--test-case-exclude=*transferred socket*,*closes the socket*,*the socket closes")
endif()

foreach(source IN LISTS sources)
    cmake_path(GET source STEM name)

    # To be compiled together with others, NAME.cpp must keep its names in `namespace NAME`.
    file(STRINGS "${source}" has_own_namespace REGEX "^namespace ${name} {")
    if(NOT has_own_namespace)
        set_source_files_properties("${source}" PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
    endif()

    isolates_add_unit_test(${name} isolates-unit "--source-file=*/${source}" ${exclusions})
endforeach()

# Each file of standalone/ needs a process to itself, to replace operator new for instance.
file(GLOB sources CONFIGURE_DEPENDS standalone/*.cpp)
if(ISOLATES_TEST_CORE_ONLY)
    list(FILTER sources EXCLUDE REGEX "/(deep_copy|stacktrace)\\.cpp$")
endif()

if(NOT CMAKE_SYSTEM_NAME STREQUAL Linux)
    list(FILTER sources EXCLUDE REGEX "/shared_locks\\.cpp$")
endif()

# Under ThreadSanitizer, protobuf's headers disagree with its compiled library about a map's layout.
if(ISOLATES_SANITIZE MATCHES "thread")
    list(FILTER sources EXCLUDE REGEX "/third_party\\.cpp$")
endif()

# These two are built only where the libraries that they try are installed.
find_package(Boost CONFIG QUIET OPTIONAL_COMPONENTS cobalt json)
find_package(nlohmann_json QUIET)
find_package(Protobuf QUIET)
set(cobalt_needs Boost::cobalt)
set(third_party_needs
    isolates::serialization Boost::json nlohmann_json::nlohmann_json protobuf::libprotobuf)

foreach(source IN LISTS sources)
    cmake_path(GET source STEM name)
    set(missing "")
    foreach(needed IN LISTS ${name}_needs)
        if(ISOLATES_TEST_CORE_ONLY OR NOT TARGET ${needed})
            list(APPEND missing ${needed})
        endif()
    endforeach()
    if(missing)
        message(STATUS "isolates: the test ${name} is left out, for lack of ${missing}")
        continue()
    endif()

    isolates_add_unit_program(isolates-unit-${name} "${source}")
    target_link_libraries(isolates-unit-${name} PRIVATE ${${name}_needs})
    isolates_add_unit_test(standalone.${name} isolates-unit-${name})
endforeach()

if(TARGET isolates-unit-shared_locks)
    target_link_options(isolates-unit-shared_locks PRIVATE
        "LINKER:--wrap=pthread_mutex_lock,--wrap=pthread_mutex_trylock")

    # Its 64 busy threads would starve another test.
    set_tests_properties(unit.standalone.shared_locks stress.unit.standalone.shared_locks
        PROPERTIES RUN_SERIAL ON)
endif()

if(TARGET isolates-unit-stacktrace)
    target_link_libraries(isolates-unit-stacktrace PRIVATE isolates::stacktrace)
    set_target_properties(isolates-unit-stacktrace PROPERTIES DISABLE_PRECOMPILE_HEADERS ON)
endif()

# It configures the library by a macro, so it can use nothing that was compiled without that.
set_target_properties(isolates-unit-allocation_failure PROPERTIES
    DISABLE_PRECOMPILE_HEADERS ON
    LINK_LIBRARIES "isolates-header-only;isolates-doctest-main")

# It also replaces functions that a sanitizer has, which Clang would link into the program itself.
if(ISOLATES_SANITIZE AND CMAKE_CXX_COMPILER_ID STREQUAL "Clang")
    execute_process(COMMAND "${CMAKE_CXX_COMPILER}" -print-resource-dir
        OUTPUT_VARIABLE resources OUTPUT_STRIP_TRAILING_WHITESPACE)
    target_link_options(isolates-unit-allocation_failure PRIVATE
        -shared-libsan "LINKER:-rpath,${resources}/lib/linux")
endif()

if(TARGET isolates-unit-deep_copy)
    target_link_libraries(isolates-unit-deep_copy PRIVATE isolates::serialization)
    set_target_properties(isolates-unit-deep_copy PROPERTIES DISABLE_PRECOMPILE_HEADERS ON)
endif()

# Two shared libraries that hide their symbols must still share one library state. DLLs don't.
file(GLOB sources CONFIGURE_DEPENDS visibility/test.cpp)

if(sources AND NOT WIN32)
    isolates_add_unit_program(isolates-unit-visibility ${sources})
    isolates_add_unit_test(visibility isolates-unit-visibility)

    foreach(side left right)
        add_library(isolates-${side} SHARED visibility/${side}.cpp)
        set_target_properties(isolates-${side} PROPERTIES
            CXX_VISIBILITY_PRESET hidden
            VISIBILITY_INLINES_HIDDEN ON)
        target_link_libraries(isolates-unit-visibility PRIVATE isolates-${side})
    endforeach()

    # So must one that is header-only and one that is compiled separately.
    target_link_libraries(isolates-left PRIVATE isolates::actors)
    target_link_libraries(isolates-right PRIVATE isolates-header-only)
endif()

# So must a plug-in.
if(CMAKE_SYSTEM_NAME STREQUAL Linux)
    add_library(isolates-plug-in-code OBJECT visibility/plug_in.cpp)
    set_target_properties(isolates-plug-in-code PROPERTIES POSITION_INDEPENDENT_CODE ON)
    target_link_libraries(isolates-plug-in-code PRIVATE isolates-header-only)

    add_library(isolates-plug-in MODULE $<TARGET_OBJECTS:isolates-plug-in-code>)
    add_library(isolates-hiding-plug-in MODULE $<TARGET_OBJECTS:isolates-plug-in-code>)
    target_link_options(isolates-hiding-plug-in PRIVATE
        "LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/visibility/hide_all.map")

    isolates_add_unit_program(isolates-unit-loader visibility/loader.cpp)
    isolates_add_unit_test(loader isolates-unit-loader)
    add_dependencies(isolates-unit-loader isolates-plug-in isolates-hiding-plug-in)
    target_link_libraries(isolates-unit-loader PRIVATE ${CMAKE_DL_LIBS})
    set_source_files_properties(visibility/loader.cpp PROPERTIES COMPILE_DEFINITIONS
        "PLUG_IN=\"$<TARGET_FILE:isolates-plug-in>\";HIDING_PLUG_IN=\"$<TARGET_FILE:isolates-hiding-plug-in>\"")
endif()
