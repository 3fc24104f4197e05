// How do I allocate constant memory, fill it with computed values and see how much is left?
// A lease is the allocation, and usage() counts it. opencl.cpp does the same in OpenCL.

#include <constmem/constmem.cuh>

#include "../example.cuh"

__global__ void look_up(constmem::constant_span<int> squares, int* out) { *out = squares[12]; }

int main() {
  return run([] {
    std::vector<int> squares(1000);
    for (int root = 0; int& square : squares) {
      square = root * root;
      ++root;
    }

    constmem::lease held{constmem::table{squares}};
    const constmem::usage_report usage = constmem::usage();
    std::printf("%zu of %zu bytes used; %zu more would fit\n", usage.used, usage.capacity,
                usage.largest_free);

    const results<int> out{1};
    look_up<<<1, 1>>>(held.view(), out.get());
    held.release();  // The kernel keeps its values.
    return out.read().front() == 144 && usage.used == 4000 && constmem::usage().used == 0;
  });
}
