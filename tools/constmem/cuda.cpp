#include <constmem/cuda/jit.hpp>

#include "cuda/modules/context.hpp"
#include "devices.hpp"

namespace tool {
namespace {

namespace backend = constmem::detail::cuda;
using constmem::place;

class cuda_kernel final : public probe_kernel {
 public:
  cuda_kernel(CUdevice ordinal, int multiprocessors) {
    CUcontext primary = nullptr;
    backend::check(backend::driver().cuDevicePrimaryCtxRetain(&primary, ordinal),
                   "starting the device");
    backend::check(backend::driver().cuCtxSetCurrent(primary), "starting the device");
    out_ = backend::context::current().device.allocate(sizeof(int));
    places = {place::constant, place::parameter, place::shared, place::global, place::baked};
    threads = static_cast<std::size_t>(multiprocessors) * 16 * block_threads;
  }

  int run(place where, const constmem::table<int>& next, int paths, int times) override {
    with_place<place::constant, place::parameter, place::shared, place::global, place::baked>(
        where, next, [&](const auto& placed) {
          for (int each = 0; each < times; ++each) {
            constmem::launch(kernel_,
                             {static_cast<unsigned>(threads / block_threads), block_threads},
                             placed, next.size(), paths, threads - 1, out_);
          }
        });
    backend::gpu& device = backend::context::current().device;
    int result = 0;
    device.drain(CU_STREAM_LEGACY);
    device.download(std::as_writable_bytes(std::span{&result, 1}), out_);
    return result;
  }

 private:
  constmem::jit::kernel kernel_ =
      constmem::jit::program{
          std::string{
              "__device__ void probe(const int* next, int size, int paths, int last, int* out) {\n"
              "const int thread = blockIdx.x * blockDim.x + threadIdx.x;"} +
          probe_body + "}"}
          .kernel("probe");
  CUdeviceptr out_ = 0;
};

}  // namespace

void find_cuda_devices(std::vector<device>& found) {
  int count = 0;
  backend::check(backend::driver().cuDeviceGetCount(&count), "counting devices");
  for (int index = 0; index < count; ++index) {
    CUdevice ordinal = 0;
    backend::check(backend::driver().cuDeviceGet(&ordinal, index), "finding a device");
    const backend::gpu_properties about = backend::gpu_properties::of(ordinal);
    found.push_back({.back_end = "CUDA",
                     .name = about.name,
                     .constant_bytes = about.constant_bytes,
                     .parameter_bytes = constmem::detail::max_parameter_bytes,
                     .shared_bytes = about.shared_bytes,
                     .is_gpu = true,
                     .make_kernel = [=] {
                       return std::make_unique<cuda_kernel>(ordinal, about.multiprocessors);
                     }});
  }
}

}  // namespace tool
