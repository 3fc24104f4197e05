#include "cuda/driver/driver.hpp"

#include <constmem/error.hpp>

#include <fmt/core.h>
#include <nvtx3/nvToolsExt.h>

#include "support/lazy.hpp"
#include "support/process.hpp"
#include "support/trace.hpp"

namespace constmem::detail::cuda {
namespace {

constexpr trace_range::profiler nvtx{[](const char* name) { nvtxRangePushA(name); },
                                     [] { nvtxRangePop(); }};

[[noreturn]] void raise_with(const driver_api& api, CUresult status, std::string_view doing) {
  const char* name = "unknown error";
  const char* meaning = "";
  if (api.cuGetErrorName(status, &name) != CUDA_SUCCESS ||
      api.cuGetErrorString(status, &meaning) != CUDA_SUCCESS) {
    throw error{fmt::format("{} failed with CUDA status {}", doing, static_cast<int>(status)),
                static_cast<int>(status)};
  }
  throw error{fmt::format("{} failed: {} ({})", doing, meaning, name), static_cast<int>(status)};
}

driver_api load() {
  const shared_library library{"libcuda.so.1", "there is no NVIDIA driver on this machine",
                               "constmem needs NVIDIA driver 550 or later"};
  driver_api api{};
  CONSTMEM_DRIVER_FUNCTIONS(CONSTMEM_FIND)
  CONSTMEM_OPTIONAL_DRIVER_FUNCTIONS(CONSTMEM_TRY_FIND)
  library.find(api.elapsed_time, "cuEventElapsedTime");
  library.find(api.capture_info, "cuStreamGetCaptureInfo_v2");
  if (const CUresult status = api.cuInit(0); status != CUDA_SUCCESS) {
    raise_with(api, status, "starting the CUDA driver");
  }
  watch_for_fork();
  trace_range::install(nvtx);
  return api;
}

}  // namespace

const driver_api& driver() {
  static constinit lazy<driver_api> api;
  return api.get(load);
}

void raise(CUresult status, std::string_view doing) { raise_with(driver(), status, doing); }

}  // namespace constmem::detail::cuda
