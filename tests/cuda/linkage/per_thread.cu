// Compiled with --default-stream per-thread.

#include "cuda/linkage/parts.cuh"

void launch_on_per_thread_stream(const constmem::table<int>& values, int* out) {
  constmem::launch(part_in_file().kernel, {1, 1}, values, out);
}
