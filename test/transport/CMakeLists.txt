# The files of this folder form one program, which is also the child process that its tests start.
# ctest runs it once for each NAME_test.cpp.

set(certificates "${CMAKE_CURRENT_BINARY_DIR}/certificates")
add_custom_command(OUTPUT "${certificates}/authority.crt"
    COMMAND "${CMAKE_CURRENT_SOURCE_DIR}/make_certificates.sh" "${certificates}"
    DEPENDS make_certificates.sh)
add_custom_target(isolates-certificates DEPENDS "${certificates}/authority.crt")

file(GLOB tests CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}" *_test.cpp)
isolates_add_transport_program(isolates-transport main.cpp ${tests})
target_link_libraries(isolates-transport PRIVATE isolates-doctest)
target_compile_definitions(isolates-transport PRIVATE "CERTIFICATES=\"${certificates}\"")
isolates_compile_together(isolates-transport)
add_dependencies(isolates-transport isolates-certificates)
add_dependencies(isolates-unit-programs isolates-transport)

foreach(source IN LISTS tests)
    cmake_path(GET source STEM name)
    isolates_add_unit_test(transport.${name} isolates-transport "--source-file=*/${source}")
endforeach()
