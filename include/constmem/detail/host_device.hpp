#pragma once

#ifdef __CUDACC__
#define CONSTMEM_HOST_DEVICE __host__ __device__
#else
#define CONSTMEM_HOST_DEVICE
#endif

#if defined(CONSTMEM_CHECKED) && !defined(__CUDACC_RTC__)
#include <cstdio>
#endif

namespace constmem::detail {

/// Images are sized, aligned and addressed in these, so that compilers can use 16-byte loads.
struct alignas(16) unit {
  unsigned words[4];
};

inline constexpr unsigned unit_bytes = sizeof(unit);
inline constexpr unsigned max_alignment = 128;
inline constexpr int max_rank = 5;

#ifdef CONSTMEM_CHECKED
constexpr bool is_checked = true;
#else
constexpr bool is_checked = false;
#endif

/// The element count, and the extents that multiply to it.
struct shape {
  int size;
  int extents[max_rank];
};

/// Stops a `CONSTMEM_CHECKED` kernel that breaks a rule; otherwise compiles to nothing.
CONSTMEM_HOST_DEVICE inline void expect([[maybe_unused]] bool holds,
                                        [[maybe_unused]] const char* broken_rule) {
#if defined(CONSTMEM_CHECKED) && defined(__CUDA_ARCH__)
  if (holds) return;
  printf("constmem: %s\n", broken_rule);
  __trap();
#endif
}

}  // namespace constmem::detail
