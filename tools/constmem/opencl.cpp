#define CL_HPP_ENABLE_EXCEPTIONS
#include <constmem/opencl.hpp>

#include "devices.hpp"

namespace tool {
namespace {

using constmem::place;

bool is_gpu(const cl::Device& device) {
  return (device.getInfo<CL_DEVICE_TYPE>() & CL_DEVICE_TYPE_GPU) != 0;
}

class opencl_kernel final : public probe_kernel {
 public:
  explicit opencl_kernel(const cl::Device& device) : context_{device} {
    places = {place::constant, place::shared, place::global, place::baked};
    threads = std::size_t{device.getInfo<CL_DEVICE_MAX_COMPUTE_UNITS>()} *
              (is_gpu(device) ? 16 : 32) * block_threads;
  }

  int run(place where, const constmem::table<int>& next, int paths, int times) override {
    with_place<place::constant, place::shared, place::global, place::baked>(
        where, next, [&](const auto& placed) {
          for (int each = 0; each < times; ++each) {
            constmem::opencl::launch(program_.kernel("probe"), {queue_, threads, block_threads},
                                     placed, static_cast<int>(next.size()), paths,
                                     static_cast<int>(threads - 1), out_);
          }
        });
    int result = 0;
    queue_.enqueueReadBuffer(out_, CL_TRUE, 0, sizeof result, &result);
    return result;
  }

 private:
  cl::Context context_;
  cl::CommandQueue queue_{context_};
  cl::Buffer out_{context_, CL_MEM_WRITE_ONLY, sizeof(int)};
  constmem::opencl::program program_{context_,
                                     std::string{"kernel void probe(CONSTMEM_TABLE(int, next), int "
                                                 "size, int paths, int last, global int* out) {\n"
                                                 "const int thread = get_global_id(0);"} +
                                         probe_body + "}"};
};

}  // namespace

void find_opencl_devices(std::vector<device>& found) {
  cl_uint count = 0;
  if (clGetPlatformIDs(0, nullptr, &count) != CL_SUCCESS || count == 0)
    throw constmem::error{"no OpenCL driver is installed"};
  std::vector<cl::Platform> platforms;
  cl::Platform::get(&platforms);
  for (const cl::Platform& platform : platforms) {
    std::vector<cl::Device> devices;
    if (clGetDeviceIDs(platform(), CL_DEVICE_TYPE_ALL, 0, nullptr, &count) == CL_SUCCESS)
      platform.getDevices(CL_DEVICE_TYPE_ALL, &devices);
    for (const cl::Device& each : devices) {
      found.push_back({.back_end = "OpenCL",
                       .name = each.getInfo<CL_DEVICE_NAME>(),
                       .constant_bytes = each.getInfo<CL_DEVICE_MAX_CONSTANT_BUFFER_SIZE>(),
                       .constant_arguments = each.getInfo<CL_DEVICE_MAX_CONSTANT_ARGS>(),
                       .parameter_bytes = each.getInfo<CL_DEVICE_MAX_PARAMETER_SIZE>(),
                       .shared_bytes = each.getInfo<CL_DEVICE_LOCAL_MEM_SIZE>(),
                       .is_gpu = is_gpu(each),
                       .make_kernel = [id = each()] {
                         return std::make_unique<opencl_kernel>(cl::Device{id});
                       }});
    }
  }
}

}  // namespace tool
