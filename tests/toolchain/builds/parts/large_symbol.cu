// With -rdc, a program that only binds keeps all its constant memory.

#include <constmem/constmem.cuh>

__constant__ int c_values[15'000];

__global__ void copy_one(int* out) { *out = c_values[threadIdx.x]; }

int main() try {
  int* out = nullptr;
  if (cudaMalloc(&out, sizeof *out) != cudaSuccess) return 0;
  constmem::launch(copy_one, {1, 1}, constmem::bind(c_values, constmem::table{42}), out);
  int result = 0;
  cudaMemcpy(&result, out, sizeof result, cudaMemcpyDeviceToHost);
  return result - 42;
} catch (const constmem::error&) {
  return 1;
}
