# Clang 19 with the libc++ whose prefix $LIBCXX_ROOT names.

set(CMAKE_CXX_COMPILER clang++-19)

# The tests use std::jthread, which is experimental before libc++ 20.
set(CMAKE_CXX_FLAGS_INIT
    "-nostdinc++ -isystem $ENV{LIBCXX_ROOT}/include/c++/v1 -D_LIBCPP_ENABLE_EXPERIMENTAL")
set(CMAKE_EXE_LINKER_FLAGS_INIT
    "-stdlib=libc++ -L$ENV{LIBCXX_ROOT}/lib -Wl,-rpath,$ENV{LIBCXX_ROOT}/lib")
set(CMAKE_SHARED_LINKER_FLAGS_INIT "${CMAKE_EXE_LINKER_FLAGS_INIT}")
