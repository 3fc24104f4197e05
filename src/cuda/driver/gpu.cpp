#include "cuda/driver/gpu.hpp"

#include <array>

namespace constmem::detail::cuda {
namespace {

int attribute(CUdevice ordinal, CUdevice_attribute which) {
  int value = 0;
  check(driver().cuDeviceGetAttribute(&value, which, ordinal), "reading a device attribute");
  return value;
}

CUevent event_of(event_handle event) { return static_cast<CUevent>(event); }

}  // namespace

gpu_properties gpu_properties::of(CUdevice ordinal) {
  std::array<char, 256> name{};
  check(driver().cuDeviceGetName(name.data(), name.size(), ordinal), "reading the device's name");
  const auto bytes = [&](CUdevice_attribute which) {
    return static_cast<std::size_t>(attribute(ordinal, which));
  };
  return {.name = name.data(),
          .architecture = 10 * attribute(ordinal, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR) +
                          attribute(ordinal, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR),
          .multiprocessors = attribute(ordinal, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT),
          .constant_bytes = bytes(CU_DEVICE_ATTRIBUTE_TOTAL_CONSTANT_MEMORY),
          .shared_bytes = bytes(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN)};
}

stream_info describe_stream(CUstream stream) {
  CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_NONE;
  check(driver().cuStreamIsCapturing(stream, &status), "looking at the stream");
  if (status == CU_STREAM_CAPTURE_STATUS_INVALIDATED) {
    raise(CUDA_ERROR_STREAM_CAPTURE_INVALIDATED, "using the stream");
  }
  // Asking a capturing stream for its id would end the capture.
  if (status == CU_STREAM_CAPTURE_STATUS_ACTIVE) {
    cuuint64_t capture = 0;
    check(driver().capture_info(stream, &status, &capture, nullptr, nullptr, nullptr),
          "looking at the stream");
    return {stream, 0, capture + 1};
  }
  unsigned long long id = 0;
  check(driver().cuStreamGetId(stream, &id), "looking at the stream");
  return {stream, id, 0};
}

gpu::gpu(CUcontext handle, unsigned long long id) : handle_{handle}, id_{id} {
  const relaxed_capture relaxed;
  check(driver().cuCtxGetDevice(&ordinal_), "finding the context's device");
  properties_ = gpu_properties::of(ordinal_);
  check(driver().cuStreamCreate(&side_stream_, CU_STREAM_NON_BLOCKING), "creating a stream");
}

bool gpu::is_current() noexcept {
  unsigned long long current = 0;
  return driver().cuCtxGetId(nullptr, &current) == CUDA_SUCCESS && current == id_;
}

bool gpu::is_alive() const noexcept {
  unsigned long long now_id = 0;
  return driver().cuCtxGetId(handle_, &now_id) == CUDA_SUCCESS && now_id == id_;
}

event_handle gpu::create_event() {
  CUevent event = nullptr;
  check(driver().cuEventCreate(&event, CU_EVENT_DISABLE_TIMING), "creating an event");
  return event;
}

void gpu::destroy_event(event_handle event) noexcept {
  if (is_alive()) driver().cuEventDestroy(event_of(event));
}

void gpu::record(event_handle event, void* stream, scope reach) {
  const unsigned flags =
      reach == scope::external ? CU_EVENT_RECORD_EXTERNAL : CU_EVENT_RECORD_DEFAULT;
  check(driver().cuEventRecordWithFlags(event_of(event), resolve(stream), flags),
        "recording an event");
}

bool gpu::has_passed(event_handle event) {
  const relaxed_capture relaxed;
  const CUresult status = driver().cuEventQuery(event_of(event));
  if (status != CUDA_ERROR_NOT_READY) check(status, "earlier work on the device");
  return status == CUDA_SUCCESS;
}

void gpu::wait(void* stream, event_handle event, scope reach) {
  if (stream == now) {
    const relaxed_capture relaxed;
    check(driver().cuEventSynchronize(event_of(event)), "earlier work on the device");
    return;
  }
  const unsigned flags = reach == scope::external ? CU_EVENT_WAIT_EXTERNAL : CU_EVENT_WAIT_DEFAULT;
  check(driver().cuStreamWaitEvent(resolve(stream), event_of(event), flags),
        "making a stream wait");
}

void gpu::drain(void* stream) noexcept {
  const relaxed_capture relaxed;
  driver().cuStreamSynchronize(resolve(stream));
}

// `cuCtxSynchronize` would end every capture in error. A free waits in the same way, and does not.
void gpu::wait_for_all() {
  const relaxed_capture relaxed;
  CUdeviceptr scratch = 0;
  check(driver().cuMemAlloc(&scratch, 1), "waiting for the device");
  check(driver().cuMemFree(scratch), "earlier work on the device");
}

void gpu::upload(void* stream, address target, std::span<const std::byte> bytes) {
  const relaxed_capture relaxed;
  check(driver().cuMemcpyHtoDAsync(target, bytes.data(), bytes.size(), resolve(stream)),
        "uploading a table");
  finish_if_now(stream);
}

void gpu::copy(void* stream, address target, address source, std::size_t bytes) {
  const relaxed_capture relaxed;
  check(driver().cuMemcpyDtoDAsync(target, source, bytes, resolve(stream)),
        "copying a table from device memory");
  finish_if_now(stream);
}

void gpu::download(std::span<std::byte> bytes, address source) {
  const relaxed_capture relaxed;
  check(driver().cuMemcpyDtoHAsync(bytes.data(), source, bytes.size(), side_stream_),
        "copying from the device");
  finish_if_now(now);
}

void gpu::clear(address target, std::size_t bytes) {
  const relaxed_capture relaxed;
  check(driver().cuMemsetD8Async(target, 0, bytes, side_stream_), "clearing device memory");
  finish_if_now(now);
}

// From a pool of its own: `cuMemFree` waits for the device, and the default pool may make the
// side stream wait for a user's stream in order to reuse that stream's memory.
address gpu::allocate(std::size_t bytes) {
  const relaxed_capture relaxed;
  if (const std::scoped_lock locked{setup_lock_}; pool_ == nullptr) {
    CUmemPoolProps wanted{};
    wanted.allocType = CU_MEM_ALLOCATION_TYPE_PINNED;
    wanted.location.type = CU_MEM_LOCATION_TYPE_DEVICE;
    wanted.location.id = ordinal_;
    check(driver().cuMemPoolCreate(&pool_, &wanted), "creating a memory pool");
  }
  auto entry = std::set<address>{0}.extract(0);  // Made first, so that nothing can fail after.
  CUdeviceptr start = 0;
  const CUresult status = driver().cuMemAllocFromPoolAsync(&start, bytes, pool_, side_stream_);
  if (status == CUDA_ERROR_OUT_OF_MEMORY) return 0;
  check(status, "allocating device memory");
  entry.value() = start;
  std::unique_lock locked{allocations_lock_};
  allocations_.insert(std::move(entry));
  locked.unlock();
  finish_if_now(now);
  return start;
}

void gpu::free(address start) noexcept {
  if (const std::scoped_lock locked{allocations_lock_}; allocations_.erase(start) == 0) return;
  const relaxed_capture relaxed;
  driver().cuMemFreeAsync(start, side_stream_);
  driver().cuStreamSynchronize(side_stream_);  // The pool gives memory back only at such a call.
}

void gpu::free_all(const gpu& successor) noexcept {
  side_stream_ = successor.side_stream_;
  while (!allocations_.empty()) free(*allocations_.begin());
  if (pool_ != nullptr) driver().cuMemPoolDestroy(pool_);
}

CUstream gpu::resolve(void* stream) const {
  return stream == now ? side_stream_ : static_cast<CUstream>(stream);
}

void gpu::finish_if_now(void* stream) const {
  if (stream == now) check(driver().cuStreamSynchronize(side_stream_), "a copy on the device");
}

}  // namespace constmem::detail::cuda
