// The arena of a program or library that is built with -rdc. CMake adds this file by itself.

#include <constmem/cuda/device/arena.cuh>

alignas(constmem::detail::max_alignment) __constant__ constmem::detail::unit
    constmem_linked_arena[(CONSTMEM_ARENA_BYTES) / constmem::detail::unit_bytes];
