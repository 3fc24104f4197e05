// How do I allocate constant memory, fill it with computed values and see how much is left?
// A lease is the allocation, and usage(queue) counts it. cuda.cu does the same in CUDA.

#define CL_HPP_ENABLE_EXCEPTIONS
#include <constmem/opencl.hpp>

#include <cstdio>
#include <vector>

int main() try {
  const cl::CommandQueue queue = cl::CommandQueue::getDefault();
  const cl::Program program{
      "kernel void look_up(constant int* squares, global int* out) { *out = squares[12]; }"};
  program.build();
  cl::Kernel look_up{program, "look_up"};

  std::vector<int> squares(1000);
  for (int root = 0; int& square : squares) {
    square = root * root;
    ++root;
  }

  constmem::opencl::lease held{constmem::table{squares}, queue};
  const constmem::usage_report usage = constmem::opencl::usage(queue);
  std::printf("%zu of %zu bytes used; %zu more would fit\n", usage.used, usage.capacity,
              usage.largest_free);

  const cl::Buffer out{CL_MEM_WRITE_ONLY, sizeof(int)};
  held.set_arg(look_up, 0);
  look_up.setArg(1, out);
  queue.enqueueNDRangeKernel(look_up, cl::NullRange, 1);
  held.release();  // The kernel keeps its values.

  int result = 0;
  queue.enqueueReadBuffer(out, CL_TRUE, 0, sizeof result, &result);
  return result == 144 && usage.used == 4000 && constmem::opencl::usage(queue).used == 0 ? 0 : 1;
} catch (const std::exception& failure) {
  std::puts(failure.what());
  return 1;
}
