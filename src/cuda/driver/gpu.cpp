#include "cuda/driver/gpu.hpp"

#include <constmem/error.hpp>

#include <array>
#include <optional>

namespace constmem::detail::cuda {
namespace {

int attribute(CUdevice ordinal, CUdevice_attribute which) {
  int value = 0;
  check(driver().cuDeviceGetAttribute(&value, which, ordinal), "reading a device attribute");
  return value;
}

std::optional<unsigned long long> current_id() noexcept {
  unsigned long long id = 0;
  return driver().cuCtxGetId(nullptr, &id) == CUDA_SUCCESS ? std::optional{id} : std::nullopt;
}

std::optional<unsigned long long> allocation_id(const void* start) noexcept {
  unsigned long long id = 0;
  const CUresult status = driver().cuPointerGetAttribute(&id, CU_POINTER_ATTRIBUTE_BUFFER_ID,
                                                         reinterpret_cast<CUdeviceptr>(start));
  return status == CUDA_SUCCESS ? std::optional{id} : std::nullopt;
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
          .shared_bytes = bytes(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN),
          .has_pools = driver().cuMemPoolCreate != nullptr &&
                       attribute(ordinal, CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED) != 0};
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

bool is_green_context() noexcept {
  const relaxed_capture relaxed;
  CUgreenCtx green = nullptr;
  return driver().cuStreamGetGreenCtx != nullptr &&
         driver().cuStreamGetGreenCtx(CU_STREAM_LEGACY, &green) == CUDA_SUCCESS && green != nullptr;
}

gpu::own_context::own_context(const gpu& device) : pushed_{current_id() != device.id_} {
  if (!pushed_) return;
  if (!device.is_alive()) throw error{"the device was reset, or its context destroyed"};
  check(driver().cuCtxPushCurrent(device.handle_), "entering a context");
}

gpu::own_context::~own_context() {
  CUcontext popped = nullptr;
  if (pushed_) driver().cuCtxPopCurrent(&popped);
}

gpu::gpu(CUcontext handle, unsigned long long id, bool is_primary)
    : handle_{handle}, id_{id}, is_primary_{is_primary} {
  const relaxed_capture relaxed;
  check(driver().cuCtxGetDevice(&ordinal_), "finding the context's device");
  properties_ = gpu_properties::of(ordinal_);
  check(driver().cuStreamCreate(&side_stream_, CU_STREAM_NON_BLOCKING), "creating a stream");
  witness_ = gpu::allocate_pinned(1);
  witness_id_ = allocation_id(witness_).value_or(0);
}

bool gpu::is_current() noexcept {
  CUdevice ordinal = 0;
  return current_id() == id_ ||
         (is_primary_ && is_green_context() && driver().cuCtxGetDevice(&ordinal) == CUDA_SUCCESS &&
          ordinal == ordinal_ && is_alive());
}

bool gpu::is_alive() const noexcept { return allocation_id(witness_) == witness_id_; }

event_handle gpu::create_event() {
  const own_context entered{*this};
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

void gpu::clear(void* stream, address target, std::size_t bytes) {
  const relaxed_capture relaxed;
  check(driver().cuMemsetD8Async(target, 0, bytes, resolve(stream)), "clearing device memory");
  finish_if_now(stream);
}

CUstream gpu::resolve(void* stream) const {
  return stream == now ? side_stream_ : static_cast<CUstream>(stream);
}

void gpu::finish_if_now(void* stream) const {
  if (stream == now) check(driver().cuStreamSynchronize(side_stream_), "a copy on the device");
}

}  // namespace constmem::detail::cuda
