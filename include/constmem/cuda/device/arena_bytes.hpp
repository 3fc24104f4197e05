#pragma once

#ifndef CONSTMEM_ARENA_BYTES
#define CONSTMEM_ARENA_BYTES (48 * 1024)
#endif

static_assert((CONSTMEM_ARENA_BYTES) >= 16 && (CONSTMEM_ARENA_BYTES) <= 64 * 1024,
              "constmem: CONSTMEM_ARENA_BYTES is from 16 to 65536");
