// A stand-in for libcuda.so.1, for what a real GPU cannot be made to do. Device memory is host
// memory, and all work but host functions runs as it is queued.

#include "stand_in/driver.hpp"

#include <cuda.h>

#include <cstdlib>
#include <cstring>
#include <future>
#include <list>
#include <map>
#include <mutex>
#include <vector>

struct CUctx_st {  // NOLINT(readability-identifier-naming): the driver's name.
  unsigned long long id;
  bool is_alive = true;
};

namespace stand_in {
namespace {

struct allocation {
  std::size_t bytes;
  CUcontext owner;  // Null in a pool, which outlives its context.
  bool is_pinned;
  unsigned long long id;
};

struct device {
  std::recursive_mutex lock;
  std::list<CUctx_st> contexts;
  std::map<CUdeviceptr, allocation> memory;
  std::vector<std::future<void>> host_functions;
  unsigned long long last_id = 0;
};

device& gpu() {
  static device& once = *new device;
  return once;
}

thread_local std::vector<CUcontext> current;

void* host_address(CUdeviceptr address) {
  return reinterpret_cast<void*>(address);  // NOLINT(performance-no-int-to-ptr)
}

CUresult allocate(CUdeviceptr* start, std::size_t bytes, CUcontext owner, bool is_pinned) {
  const std::scoped_lock locked{gpu().lock};
  if (!is_pinned && state().allocated_bytes + bytes > state().memory_bytes)
    return CUDA_ERROR_OUT_OF_MEMORY;
  if (!is_pinned) state().allocated_bytes += bytes;
  *start = reinterpret_cast<CUdeviceptr>(std::aligned_alloc(256, (bytes + 255) / 256 * 256));
  gpu().memory[*start] = {bytes, owner, is_pinned, ++gpu().last_id};
  return CUDA_SUCCESS;
}

CUresult release(CUdeviceptr start) {
  const std::scoped_lock locked{gpu().lock};
  const auto freed = gpu().memory.extract(start);
  if (!freed) return ++state().misuses, CUDA_ERROR_INVALID_VALUE;
  if (!freed.mapped().is_pinned) state().allocated_bytes -= freed.mapped().bytes;
  std::free(host_address(start));
  return CUDA_SUCCESS;
}

CUresult finish_work() {
  const std::scoped_lock locked{gpu().lock};
  gpu().host_functions.clear();
  return CUDA_SUCCESS;
}

CUresult check_alive(CUcontext context) {
  if (context->is_alive) return CUDA_SUCCESS;
  return ++state().misuses, CUDA_ERROR_CONTEXT_IS_DESTROYED;
}

template <class T, class Value>
CUresult give(T* target, Value value) {
  *target = static_cast<T>(value);
  return CUDA_SUCCESS;
}

template <class Handle>
CUresult give_handle(Handle* target) {
  static char any = 0;
  return give(target, reinterpret_cast<Handle>(&any));
}

}  // namespace

controls& state() {
  static controls once;
  return once;
}

void* create_context() {
  const std::scoped_lock locked{gpu().lock};
  make_current(&gpu().contexts.emplace_back(CUctx_st{++gpu().last_id}));
  return current.back();
}

void make_current(void* context) { current = {static_cast<CUcontext>(context)}; }

void destroy_context(void* context) {
  const std::scoped_lock locked{gpu().lock};
  static_cast<CUcontext>(context)->is_alive = false;
  for (auto next = gpu().memory.begin(); next != gpu().memory.end();) {
    const auto each = next++;
    if (each->second.owner == context) release(each->first);
  }
}

}  // namespace stand_in

using namespace stand_in;

// NOLINTBEGIN(readability-identifier-naming, readability-inconsistent-declaration-parameter-name,
// misc-unused-parameters, readability-named-parameter)
extern "C" {

CUresult cuInit(unsigned) { return CUDA_SUCCESS; }
CUresult cuGetErrorName(CUresult, const char** name) { return give(name, "a stand-in's error"); }
CUresult cuGetErrorString(CUresult, const char** text) { return give(text, "refused"); }

CUresult cuCtxGetCurrent(CUcontext* context) {
  return give(context, current.empty() ? nullptr : current.back());
}
CUresult cuCtxGetDevice(CUdevice* ordinal) { return give(ordinal, 0); }
CUresult cuCtxGetId(CUcontext context, unsigned long long* id) {
  if (context != nullptr) return give(id, context->id), check_alive(context);
  return current.empty() ? CUDA_ERROR_INVALID_CONTEXT : give(id, current.back()->id);
}
CUresult cuCtxPushCurrent(CUcontext context) { return check_alive(current.emplace_back(context)); }
CUresult cuCtxPopCurrent(CUcontext*) { return current.pop_back(), CUDA_SUCCESS; }
CUresult cuCtxSynchronize() { return ++state().context_synchronisations, finish_work(); }
CUresult cuDevicePrimaryCtxGetState(CUdevice, unsigned*, int* active) { return give(active, 1); }
CUresult cuDevicePrimaryCtxRetain(CUcontext* context, CUdevice) {
  return give(context, &gpu().contexts.front());
}
CUresult cuDevicePrimaryCtxRelease(CUdevice) { return CUDA_SUCCESS; }
CUresult cuDeviceGetName(char* name, int, CUdevice) { return give(name, '\0'); }
CUresult cuDeviceGetAttribute(int* value, CUdevice_attribute which, CUdevice) {
  return give(value, which == CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED ? int{state().has_pools}
                                                                         : 1 << 16);
}

CUresult cuMemAlloc(CUdeviceptr* start, size_t bytes) {
  return allocate(start, bytes, current.back(), false);
}
CUresult cuMemHostAlloc(void** start, size_t bytes, unsigned) {
  CUdeviceptr made = 0;
  return allocate(&made, bytes, current.back(), true), give(start, host_address(made));
}
CUresult cuMemFree(CUdeviceptr start) {
  if (state().free_waits) finish_work();
  return release(start);
}
CUresult cuPointerGetAttribute(void* id, CUpointer_attribute, CUdeviceptr start) {
  const std::scoped_lock locked{gpu().lock};
  const auto found = gpu().memory.find(start);
  return found == gpu().memory.end() ? CUDA_ERROR_INVALID_VALUE
                                     : give(static_cast<unsigned long long*>(id), found->second.id);
}

#ifndef STAND_IN_LACKS_POOLS
CUresult cuMemPoolCreate(CUmemoryPool* pool, const CUmemPoolProps*) {
  return state().has_pools ? give_handle(pool) : (++state().misuses, CUDA_ERROR_NOT_SUPPORTED);
}
CUresult cuMemPoolDestroy(CUmemoryPool) { return CUDA_SUCCESS; }
CUresult cuMemAllocFromPoolAsync(CUdeviceptr* start, size_t bytes, CUmemoryPool, CUstream) {
  return allocate(start, bytes, nullptr, false);
}
CUresult cuMemFreeAsync(CUdeviceptr start, CUstream) { return release(start); }
#endif

CUresult cuMemcpyHtoDAsync(CUdeviceptr target, const void* source, size_t bytes, CUstream stream) {
  const std::scoped_lock locked{gpu().lock};
  const auto start = reinterpret_cast<CUdeviceptr>(source);
  auto holder = gpu().memory.upper_bound(start);
  const bool is_pinned = holder != gpu().memory.begin() && (--holder)->second.is_pinned &&
                         start + bytes <= holder->first + holder->second.bytes;
  // Tests launch on the legacy stream, and the library waits for the streams that it makes.
  if (!is_pinned && stream == CU_STREAM_LEGACY) ++state().misuses;
  return std::memcpy(host_address(target), source, bytes), CUDA_SUCCESS;
}
CUresult cuMemcpyDtoHAsync(void* target, CUdeviceptr source, size_t bytes, CUstream) {
  return std::memcpy(target, host_address(source), bytes), CUDA_SUCCESS;
}
CUresult cuMemcpyDtoDAsync(CUdeviceptr target, CUdeviceptr source, size_t bytes, CUstream stream) {
  return cuMemcpyDtoHAsync(host_address(target), source, bytes, stream);
}
CUresult cuMemsetD8Async(CUdeviceptr target, unsigned char value, size_t bytes, CUstream) {
  return std::memset(host_address(target), value, bytes), CUDA_SUCCESS;
}

CUresult cuStreamCreate(CUstream* stream, unsigned) { return give_handle(stream); }
CUresult cuStreamDestroy(CUstream) { return CUDA_SUCCESS; }
CUresult cuStreamGetId(CUstream stream, unsigned long long* id) {
  return give(id, reinterpret_cast<CUdeviceptr>(stream));
}
CUresult cuStreamIsCapturing(CUstream, CUstreamCaptureStatus* status) {
  return give(status, CU_STREAM_CAPTURE_STATUS_NONE);
}
CUresult cuStreamSynchronize(CUstream) { return finish_work(); }
CUresult cuStreamWaitEvent(CUstream, CUevent, unsigned) { return CUDA_SUCCESS; }
CUresult cuThreadExchangeStreamCaptureMode(CUstreamCaptureMode*) { return CUDA_SUCCESS; }
CUresult cuLaunchHostFunc(CUstream, CUhostFn function, void* given) {
  const std::scoped_lock locked{gpu().lock};
  gpu().host_functions.push_back(std::async(std::launch::async, function, given));
  return CUDA_SUCCESS;
}

CUresult cuEventCreate(CUevent* event, unsigned) {
  return give(event, reinterpret_cast<CUevent>(current.back()));
}
CUresult cuEventQuery(CUevent event) { return check_alive(reinterpret_cast<CUcontext>(event)); }
CUresult cuEventDestroy(CUevent event) { return cuEventQuery(event); }
CUresult cuEventSynchronize(CUevent event) { return cuEventQuery(event); }
CUresult cuEventRecordWithFlags(CUevent event, CUstream, unsigned) { return cuEventQuery(event); }
#undef cuEventElapsedTime
CUresult cuEventElapsedTime(float* milliseconds, CUevent, CUevent) {
  return give(milliseconds, 0.01F);
}

CUresult cuFuncGetAttribute(int* value, CUfunction_attribute which, CUfunction) {
  return give(value, which == CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES ? 0 : 1 << 16);
}
CUresult cuFuncSetAttribute(CUfunction, CUfunction_attribute, int) { return CUDA_SUCCESS; }
CUresult cuFuncGetModule(CUmodule* module, CUfunction) { return give_handle(module); }
CUresult cuFuncGetName(const char** name, CUfunction function) {
  return give(name, reinterpret_cast<kernel*>(function)->name.c_str());
}
#ifndef STAND_IN_IS_OLD
CUresult cuFuncGetParamInfo(CUfunction, size_t, size_t*, size_t* bytes) { return give(bytes, 1); }
#endif
CUresult cuModuleGetGlobal(CUdeviceptr*, size_t*, CUmodule, const char*) {
  return CUDA_ERROR_NOT_FOUND;
}
CUresult cuLaunchKernelEx(const CUlaunchConfig* config, CUfunction function, void** parameters,
                          void**) {
  return static_cast<CUresult>(
      reinterpret_cast<kernel*>(function)->body(parameters, config->sharedMemBytes));
}

// Graphs and modules are left to a real GPU.
#define UNSUPPORTED(name)                    \
  CUresult stand_in_##name() __asm__(#name); \
  CUresult stand_in_##name() { return CUDA_ERROR_NOT_SUPPORTED; }
UNSUPPORTED(cuGraphDestroy)
UNSUPPORTED(cuGraphExecDestroy)
UNSUPPORTED(cuGraphInstantiateWithFlags)
UNSUPPORTED(cuGraphLaunch)
UNSUPPORTED(cuGraphRetainUserObject)
UNSUPPORTED(cuModuleGetFunction)
UNSUPPORTED(cuModuleLoadData)
UNSUPPORTED(cuKernelGetFunction)
UNSUPPORTED(cuLibraryGetKernel)
UNSUPPORTED(cuLibraryGetModule)
UNSUPPORTED(cuLibraryLoadData)
UNSUPPORTED(cuLibraryUnload)
UNSUPPORTED(cuGraphAddDependencies_v2)
UNSUPPORTED(cuGraphClone)
UNSUPPORTED(cuGraphGetNodes)
UNSUPPORTED(cuGraphKernelNodeGetParams_v2)
UNSUPPORTED(cuGraphNodeGetDependencies_v2)
UNSUPPORTED(cuGraphNodeGetDependentNodes_v2)
UNSUPPORTED(cuGraphNodeGetType)
UNSUPPORTED(cuGraphRemoveDependencies_v2)
UNSUPPORTED(cuStreamUpdateCaptureDependencies_v2)
UNSUPPORTED(cuOccupancyMaxActiveBlocksPerMultiprocessor)
UNSUPPORTED(cuStreamBeginCapture_v2)
UNSUPPORTED(cuStreamEndCapture)
UNSUPPORTED(cuStreamGetCaptureInfo_v2)
UNSUPPORTED(cuUserObjectCreate)
UNSUPPORTED(cuUserObjectRelease)

}  // extern "C"
// NOLINTEND(readability-identifier-naming, readability-inconsistent-declaration-parameter-name,
// misc-unused-parameters, readability-named-parameter)
