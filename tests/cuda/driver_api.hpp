#pragma once

// The driver's own interface, for tests that must start on a machine that has none.

#include <cuda.h>
#include <dlfcn.h>

#include <stdexcept>
#include <string>

inline void* driver_library() {
  static void* const library = dlopen("libcuda.so.1", RTLD_NOW);
  return library;
}

template <class Function, class... Arguments>
void call_driver(const char* name, Arguments... arguments) {
  const CUresult status = reinterpret_cast<Function*>(dlsym(driver_library(), name))(arguments...);
  if (status != CUDA_SUCCESS)
    throw std::runtime_error{name + (" failed with " + std::to_string(status))};
}

// Two steps, so that a name which cuda.h has redefined is expanded before it becomes text.
#define DRIVER_NAME(name) #name
/// Throws if the call fails.
#define DRIVER(name, ...) call_driver<decltype(name)>(DRIVER_NAME(name), __VA_ARGS__)

inline CUcontext current_context() {
  CUcontext context = nullptr;
  DRIVER(cuCtxGetCurrent, &context);
  return context;
}

/// A context beside the runtime's own, current while this lives.
class second_context {
 public:
  second_context() {
    call_driver<CUresult(CUcontext*, unsigned, CUdevice)>("cuCtxCreate_v2", &handle, 0U, 0);
  }
  second_context(const second_context&) = delete;
  second_context& operator=(const second_context&) = delete;
  ~second_context() noexcept(false) { DRIVER(cuCtxDestroy, handle); }

  CUcontext handle = nullptr;
};

/// A context with a share of the multiprocessors.
class green_context {
 public:
  /// There are two shares.
  explicit green_context(unsigned share) {
    CUdevResource all{};
    CUdevResource shares[2]{};
    unsigned count = 2;
    CUdevResourceDesc description = nullptr;
    DRIVER(cuDeviceGetDevResource, 0, &all, CU_DEV_RESOURCE_TYPE_SM);
    DRIVER(cuDevSmResourceSplitByCount, shares, &count, &all, nullptr, 0U, 16U);
    DRIVER(cuDevResourceGenerateDesc, &description, &shares[share % 2], 1U);
    DRIVER(cuGreenCtxCreate, &green_, description, 0, CU_GREEN_CTX_DEFAULT_STREAM);
  }
  green_context(const green_context&) = delete;
  green_context& operator=(const green_context&) = delete;
  ~green_context() noexcept(false) { DRIVER(cuGreenCtxDestroy, green_); }

  /// Runs `body` with it current.
  template <class Body>
  void run(Body body) const {
    CUcontext context = nullptr;
    DRIVER(cuCtxFromGreenCtx, &context, green_);
    DRIVER(cuCtxPushCurrent, context);
    body();
    DRIVER(cuCtxPopCurrent, &context);
  }

 private:
  CUgreenCtx green_ = nullptr;
};
