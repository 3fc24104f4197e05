#include <constmem/opencl.hpp>

#include <array>

int main() try {
  const cl::CommandQueue queue = cl::CommandQueue::getDefault();
  const constmem::opencl::program program{cl::Context::getDefault(), R"(
    kernel void filter(CONSTMEM_TABLE(float, taps), global float* signal) {
      float sum = 0;
      for (int k = 0; k < CONSTMEM_SIZE(taps); ++k) sum += taps[k] * signal[k];
      signal[0] = sum;
    })"};
  std::array signal{1.0F, 10.0F};
  const cl::Buffer buffer{signal.begin(), signal.end(), false};
  constmem::opencl::launch(program.kernel("filter"), {queue, 1}, constmem::table{2.0F, 3.0F},
                           buffer);
  cl::copy(buffer, signal.begin(), signal.end());
  return signal[0] == 32 ? 0 : 1;
} catch (const constmem::error&) {
  return 1;
}
