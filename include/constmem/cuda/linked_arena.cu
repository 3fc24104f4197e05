// The arena of a program or library that is built with -rdc. CMake adds this file by itself, also
// to targets that do not have the library's include folder.

#include "device/arena_bytes.hpp"

// Static libraries that each resolve their own device symbols have an arena each. The host never
// uses their stand-ins for it, which may therefore merge.
#ifndef __CUDA_ARCH__
__attribute__((weak))
#endif
__align__(128) __constant__ uint4 constmem_linked_arena[(CONSTMEM_ARENA_BYTES) / sizeof(uint4)];
