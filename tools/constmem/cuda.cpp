#include <constmem/cuda/jit.hpp>

#include <cuda_runtime_api.h>

#include "devices.hpp"

namespace tool {
namespace {

using constmem::place;

// Of every GPU that the library supports.
constexpr std::size_t parameter_bytes = 32764;

void check(cudaError_t status) {
  if (status == cudaErrorInsufficientDriver)
    throw constmem::error{"there is no NVIDIA driver on this machine, or it is too old"};
  if (status != cudaSuccess) throw constmem::error{cudaGetErrorString(status), status};
}

class cuda_kernel final : public probe_kernel {
 public:
  cuda_kernel(int ordinal, int multiprocessors) {
    check(cudaSetDevice(ordinal));
    check(cudaMalloc(&out_, sizeof(int)));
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
    int result = 0;
    check(cudaMemcpy(&result, out_, sizeof result, cudaMemcpyDeviceToHost));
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
  void* out_ = nullptr;
};

}  // namespace

void find_cuda_devices(std::vector<device>& found) {
  int count = 0;
  check(cudaGetDeviceCount(&count));
  for (int ordinal = 0; ordinal < count; ++ordinal) {
    cudaDeviceProp about{};
    check(cudaGetDeviceProperties(&about, ordinal));
    found.push_back({.back_end = "CUDA",
                     .name = about.name,
                     .constant_bytes = about.totalConstMem,
                     .parameter_bytes = parameter_bytes,
                     .shared_bytes = about.sharedMemPerBlockOptin,
                     .is_gpu = true,
                     .make_kernel = [ordinal, multiprocessors = about.multiProcessorCount] {
                       return std::make_unique<cuda_kernel>(ordinal, multiprocessors);
                     }});
  }
}

}  // namespace tool
