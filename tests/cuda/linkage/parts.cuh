#pragma once

// Kernels that lie in other files, libraries and plugins than the test that launches them.

#include <constmem/constmem.cuh>

CONSTMEM_GLOBAL_ARRAY(int, totals);

struct settings {
  constmem::vector<int> steps;
};
CONSTMEM_GLOBAL_RECORD(settings, current_settings);

using reader = void (*)(constmem::constant_span<int> values, int* out);

/// What one part offers. Each kernel writes the sum of its table's first and last values.
struct part {
  reader kernel;
  void (*launch_view)(constmem::constant_span<int> view, int* out, cudaStream_t stream);
  void (*launch_table)(const constmem::table<int>& values, int* out);
  /// Adds the last of `current_settings->steps` to each of `totals`.
  void (*add_step)();
  void (*plain_kernel)(cuda::std::span<const int> values, int* out);
};

#define PART_EXPORT extern "C" __attribute__((visibility("default")))
PART_EXPORT part part_in_file();
PART_EXPORT part part_with_small_arena();
PART_EXPORT part part_in_library();

void launch_beside_a_large_symbol(const constmem::table<int>& values, int* out);
void launch_on_per_thread_stream(const constmem::table<int>& values, int* out);
