#include <constmem/cuda/detail/device_scope.hpp>

#include <algorithm>
#include <map>
#include <mutex>

#include "cuda/driver/driver.hpp"

namespace constmem::detail {
namespace {

/// It is retained once and for good, as the CUDA runtime does.
CUcontext primary_context(int device) {
  static auto& lock = *new std::mutex;
  static auto& retained = *new std::map<int, CUcontext>;
  std::unique_lock locked{lock};
  if (const auto known = retained.find(device); known != retained.end()) return known->second;
  locked.unlock();
  CUcontext context = nullptr;
  cuda::check(cuda::driver().cuDevicePrimaryCtxRetain(&context, device), "starting a CUDA device");
  locked.lock();
  return retained[device] = context;
}

}  // namespace

device_scope::device_scope(int device) {
  if (cuda::driver().cuCtxGetDevice(&device_) == CUDA_SUCCESS && (device < 0 || device == device_))
    return;
  device_ = std::max(device, 0);
  cuda::check(cuda::driver().cuCtxPushCurrent(primary_context(device_)), "entering a context");
  has_pushed_ = true;
}

device_scope::~device_scope() {
  CUcontext popped = nullptr;
  if (has_pushed_) cuda::driver().cuCtxPopCurrent(&popped);
}

int device_scope::device_of(unsigned long long address) {
  int device = 0;
  cuda::check(
      cuda::driver().cuPointerGetAttribute(&device, CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL, address),
      "finding an array's device");
  return device;
}

}  // namespace constmem::detail
