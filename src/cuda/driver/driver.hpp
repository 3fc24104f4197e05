#pragma once

#include <cuda.h>

#include <string_view>

#include "cuda/driver/shared_library.hpp"

namespace constmem::detail::cuda {

// Driver 550 has them all. cuda.h turns some of these names into versioned ones.
// clang-format off
#define CONSTMEM_DRIVER_FUNCTIONS(X) \
  X(cuCtxGetCurrent) X(cuCtxGetDevice) X(cuCtxGetId) X(cuCtxPopCurrent) X(cuCtxPushCurrent) \
  X(cuCtxSynchronize) X(cuDeviceGetAttribute) X(cuDeviceGetName) X(cuDevicePrimaryCtxGetState) \
  X(cuDevicePrimaryCtxRelease) X(cuDevicePrimaryCtxRetain) X(cuEventCreate) X(cuEventDestroy) \
  X(cuEventQuery) X(cuEventRecordWithFlags) X(cuEventSynchronize) X(cuFuncGetAttribute) \
  X(cuFuncGetModule) X(cuFuncGetName) X(cuFuncGetParamInfo) X(cuFuncSetAttribute) \
  X(cuGetErrorName) X(cuGetErrorString) X(cuGraphDestroy) X(cuGraphExecDestroy) \
  X(cuGraphInstantiateWithFlags) X(cuGraphLaunch) X(cuGraphRetainUserObject) X(cuInit) \
  X(cuLaunchHostFunc) X(cuLaunchKernelEx) X(cuMemAlloc) X(cuMemFree) X(cuMemHostAlloc) \
  X(cuMemcpyDtoDAsync) X(cuMemcpyDtoHAsync) X(cuMemcpyHtoDAsync) X(cuMemsetD8Async) \
  X(cuModuleGetFunction) X(cuModuleGetGlobal) X(cuModuleLoadData) X(cuKernelGetFunction) \
  X(cuLibraryGetKernel) X(cuLibraryGetModule) X(cuLibraryLoadData) X(cuLibraryUnload) \
  X(cuGraphAddDependencies_v2) X(cuGraphClone) X(cuGraphGetNodes) X(cuGraphKernelNodeGetParams) \
  X(cuGraphNodeGetDependencies_v2) X(cuGraphNodeGetDependentNodes_v2) X(cuGraphNodeGetType) \
  X(cuGraphRemoveDependencies_v2) X(cuStreamUpdateCaptureDependencies_v2) \
  X(cuOccupancyMaxActiveBlocksPerMultiprocessor) X(cuPointerGetAttribute) X(cuStreamBeginCapture) \
  X(cuStreamCreate) X(cuStreamEndCapture) X(cuStreamGetId) X(cuStreamIsCapturing) \
  X(cuStreamSynchronize) X(cuStreamWaitEvent) X(cuThreadExchangeStreamCaptureMode) \
  X(cuStreamDestroy) X(cuUserObjectCreate) X(cuUserObjectRelease)

// These are null if the driver lacks them, and the library does without.
#define CONSTMEM_OPTIONAL_DRIVER_FUNCTIONS(X) \
  X(cuMemAllocFromPoolAsync) X(cuMemFreeAsync) X(cuMemPoolCreate) X(cuMemPoolDestroy) \
  X(cuStreamGetGreenCtx)
// clang-format on

/// The driver's functions, loaded at run time so that programs start on machines without it.
struct driver_api {
  CONSTMEM_DRIVER_FUNCTIONS(CONSTMEM_MEMBER)
  CONSTMEM_OPTIONAL_DRIVER_FUNCTIONS(CONSTMEM_MEMBER)

  // Newer toolkits declare newer forms of these two, which driver 550 lacks.
  CUresult (*elapsed_time)(float*, CUevent, CUevent);
  CUresult (*capture_info)(CUstream, CUstreamCaptureStatus*, cuuint64_t*, CUgraph*,
                           const CUgraphNode**, size_t*);
};

/// Throws if there is no driver, or no device.
const driver_api& driver();

[[noreturn]] void raise(CUresult status, std::string_view doing);

inline void check(CUresult status, std::string_view doing) {
  if (status != CUDA_SUCCESS) raise(status, doing);
}

/// While it lives, this thread's queries and allocations do not break another thread's capture.
class relaxed_capture {
 public:
  relaxed_capture() { exchange_(&mode_); }
  relaxed_capture(const relaxed_capture&) = delete;
  relaxed_capture& operator=(const relaxed_capture&) = delete;
  ~relaxed_capture() { exchange_(&mode_); }

 private:
  CUresult (*exchange_)(CUstreamCaptureMode*) = driver().cuThreadExchangeStreamCaptureMode;
  CUstreamCaptureMode mode_ = CU_STREAM_CAPTURE_MODE_RELAXED;
};

}  // namespace constmem::detail::cuda
