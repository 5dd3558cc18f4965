# 64-bit Windows, with Debian's MinGW. Tests run under Wine.

set(CMAKE_SYSTEM_NAME Windows)
set(CMAKE_SYSTEM_PROCESSOR AMD64)
set(CMAKE_CXX_COMPILER x86_64-w64-mingw32-g++-posix)
set(CMAKE_CROSSCOMPILING_EMULATOR wine)

# Each function that is not inlined gets sections of its own. There are more than a plain object file
# holds, and the linker's time grows with their square, so the preset optimizes.
set(CMAKE_CXX_FLAGS_INIT "-Wa,-mbig-obj -D_WIN32_WINNT=0x0A00")

# At -O1, GCC 12 follows an intrusive_ptr down a null path that can't be taken, and warns.
string(APPEND CMAKE_CXX_FLAGS_INIT " -Wno-stringop-overflow")

# Wine then needs to find no DLL of the compiler's.
set(CMAKE_EXE_LINKER_FLAGS_INIT -static)
