#define CL_HPP_ENABLE_EXCEPTIONS
#include <constmem/opencl.hpp>

#include "device.hpp"

namespace {

constexpr const char* source = R"(
kernel void correlate(CONSTMEM_TABLE(float, filter), global const float* in, global float* out, int width, int height) {
  const int at = get_global_id(0);
  if (at >= width * height * 3) return;
  const int rows = CONSTMEM_EXTENT(filter, 0), columns = CONSTMEM_EXTENT(filter, 1);
  float sum = 0;
  CONSTMEM_UNROLL(filter)
  for (int row = 0; row < rows; ++row) {
    const int y = clamp(at / 3 / width + row - rows / 2, 0, height - 1);
    CONSTMEM_UNROLL(filter)
    for (int column = 0; column < columns; ++column) {
      const int x = clamp(at / 3 % width + column - columns / 2, 0, width - 1);
      sum += filter[row * columns + column] * in[(y * width + x) * 3 + at % 3];
    }
  }
  out[at] = sum;
})";

/// A GPU if there is one.
std::optional<cl::Device> best_device() {
  cl_uint count = 0;
  if (clGetPlatformIDs(0, nullptr, &count) != CL_SUCCESS || count == 0) return std::nullopt;
  std::vector<cl::Platform> platforms;
  cl::Platform::get(&platforms);
  for (const cl_device_type type :
       {cl_device_type{CL_DEVICE_TYPE_GPU}, cl_device_type{CL_DEVICE_TYPE_ALL}}) {
    for (const cl::Platform& platform : platforms) {
      cl_device_id found = nullptr;
      if (clGetDeviceIDs(platform(), type, 1, &found, nullptr) == CL_SUCCESS)
        return cl::Device{found};
    }
  }
  return std::nullopt;
}

}  // namespace

std::optional<device> opencl_device() {
  const std::optional<cl::Device> chosen = best_device();
  if (!chosen) return std::nullopt;
  const cl::Context context{*chosen};
  const auto kernel = constmem::opencl::program{context, source}.kernel("correlate");
  const auto apply = [=](const picture& input, const taps& filter, bool tunes) {
    constexpr std::size_t group = 64;
    const cl::CommandQueue queue{context};
    picture result = input;
    const cl::Buffer in{queue, result.values.begin(), result.values.end(), true};
    const cl::Buffer out{context, CL_MEM_WRITE_ONLY, result.values.size() * sizeof(float)};
    const constmem::opencl::launch_config config{queue, (result.values.size() / group + 1) * group,
                                                 group};
    const auto time_with = [&](const auto& passed) {
      const auto run = [&] {
        constmem::opencl::launch(kernel, config, passed, in, out, input.width, input.height).wait();
      };
      return microseconds_of(run, tunes ? 5 : 1);
    };
    const double plain = time_with(filter);
    if (tunes)
      constmem::opencl::tune(kernel, config, tuned(filter), in, out, input.width, input.height);
    const double best = tunes ? time_with(tuned(filter)) : 0;
    cl::copy(queue, out, result.values.begin(), result.values.end());
    return outcome{std::move(result), plain, best};
  };
  return device{chosen->getInfo<CL_DEVICE_NAME>() + " (OpenCL)", apply};
}
