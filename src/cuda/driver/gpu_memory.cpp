// The part of the device interface that allocates memory, and waits for the whole device.

#include <atomic>
#include <chrono>
#include <thread>

#include "cuda/driver/gpu.hpp"
#include "residency/ranges/global_heap.hpp"

namespace constmem::detail::cuda {

// A pool of its own is best: `cuMemFree` may wait for the device, and the default pool may make the
// side stream wait for a user's stream in order to reuse that stream's memory. But a pool outlives
// its context, unseen. So large tables use it only in a primary context, which is seldom destroyed.
address gpu::allocate(std::size_t bytes) {
  // The first slab is never freed, and starting a pool for it would take milliseconds.
  if (bytes == global_heap::slab_bytes && !has_slab_.exchange(true))
    return allocate_in_context(bytes);
  CUmemoryPool from = is_primary_ || bytes <= global_heap::slab_bytes ? pool() : nullptr;
  if (from == nullptr) return allocate_in_context(bytes);
  const relaxed_capture relaxed;
  auto entry = std::set<address>{0}.extract(0);  // Made first, so that nothing can fail after.
  CUdeviceptr start = 0;
  const CUresult status = driver().cuMemAllocFromPoolAsync(&start, bytes, from, side_stream_);
  if (status == CUDA_ERROR_OUT_OF_MEMORY) return 0;
  check(status, "allocating device memory");
  entry.value() = start;
  std::unique_lock locked{pooled_lock_};
  pooled_.insert(std::move(entry));
  locked.unlock();
  finish_if_now(now);
  return start;
}

address gpu::allocate_in_context(std::size_t bytes) {
  const relaxed_capture relaxed;
  const own_context entered{*this};
  CUdeviceptr start = 0;
  const CUresult status = driver().cuMemAlloc(&start, bytes);
  if (status == CUDA_ERROR_OUT_OF_MEMORY) return 0;
  check(status, "allocating device memory");
  return start;
}

void gpu::free(address start) noexcept {
  const relaxed_capture relaxed;
  std::unique_lock locked{pooled_lock_};
  const bool is_pooled = pooled_.erase(start) > 0;
  locked.unlock();
  if (!is_pooled) return static_cast<void>(driver().cuMemFree(start));
  driver().cuMemFreeAsync(start, side_stream_);
  driver().cuStreamSynchronize(side_stream_);  // The pool gives memory back only at such a call.
}

std::byte* gpu::allocate_pinned(std::size_t bytes) {
  const relaxed_capture relaxed;
  const own_context entered{*this};
  void* start = nullptr;
  check(driver().cuMemHostAlloc(&start, bytes, 0), "allocating pinned memory");
  return static_cast<std::byte*>(start);
}

void gpu::free_pool(const gpu& successor) noexcept {
  side_stream_ = successor.side_stream_;
  while (!pooled_.empty()) free(*pooled_.begin());
  if (CUmemoryPool made = pool_.exchange(nullptr)) driver().cuMemPoolDestroy(made);
}

// `cuCtxSynchronize` ends every capture in error. A free does not, but it only "may" wait for the
// device, and needs memory to free. So it is used once it has been seen to wait, and if there is
// room.
void gpu::wait_for_all() {
  const relaxed_capture relaxed;
  const own_context entered{*this};
  if (free_waits_ == answer::unknown) find_whether_free_waits();
  const address scratch = free_waits_ == answer::yes ? allocate_in_context(1) : 0;
  check(scratch != 0 ? driver().cuMemFree(scratch) : driver().cuCtxSynchronize(),
        "earlier work on the device");
}

void gpu::find_whether_free_waits() {
  const address scratch = allocate_in_context(1);
  if (scratch == 0) return;
  // The stream is kept busy for far longer than a free takes.
  const auto busy_until_then = [](void* has_ended) {
    std::this_thread::sleep_for(std::chrono::milliseconds{20});
    *static_cast<std::atomic<bool>*>(has_ended) = true;
  };
  const std::scoped_lock locked{probe_lock_};
  probe_has_ended_ = false;
  const CUresult queued =
      driver().cuLaunchHostFunc(side_stream_, busy_until_then, &probe_has_ended_);
  check(driver().cuMemFree(scratch), "earlier work on the device");
  free_waits_ = queued == CUDA_SUCCESS && probe_has_ended_ ? answer::yes : answer::no;
  finish_if_now(now);
}

// Null where there are none, as on a fractional vGPU.
CUmemoryPool gpu::pool() {
  if (!properties_.has_pools || pool_ != nullptr) return pool_;
  const relaxed_capture relaxed;
  CUmemPoolProps wanted{};
  wanted.allocType = CU_MEM_ALLOCATION_TYPE_PINNED;
  wanted.location.type = CU_MEM_LOCATION_TYPE_DEVICE;
  wanted.location.id = ordinal_;
  CUmemoryPool made = nullptr;
  if (driver().cuMemPoolCreate(&made, &wanted) != CUDA_SUCCESS) return nullptr;
  if (CUmemoryPool none = nullptr; !pool_.compare_exchange_strong(none, made))
    driver().cuMemPoolDestroy(made);
  return pool_;
}

}  // namespace constmem::detail::cuda
