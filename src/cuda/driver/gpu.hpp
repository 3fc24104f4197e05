#pragma once

#include <atomic>
#include <mutex>
#include <set>
#include <string>

#include "cuda/driver/driver.hpp"
#include "residency/device.hpp"

namespace constmem::detail::cuda {

struct gpu_properties {
  std::string name;
  int architecture = 0;  ///< 90 for sm_90.
  int multiprocessors = 0;
  std::size_t shared_bytes = 0;  ///< The most that one block may ask for.
  bool has_pools = false;

  static gpu_properties of(CUdevice ordinal);
};

/// Throws if the stream is not valid, or its capture has failed.
stream_info describe_stream(CUstream stream);

/// Whether the calling thread's current context is a green one.
bool is_green_context() noexcept;

/// The device interface on one CUDA context, which the calling thread must have current. Green
/// contexts share their device's primary context, its modules and its memory, so they count as it.
class gpu final : public device {
 public:
  /// While it lives, what is created belongs to this very context, and outlives any green one.
  class own_context {
   public:
    explicit own_context(const gpu& device);
    own_context(const own_context&) = delete;
    own_context& operator=(const own_context&) = delete;
    ~own_context();

   private:
    bool pushed_;
  };

  /// Of the current context, which is not green.
  gpu(CUcontext handle, unsigned long long id, bool is_primary);

  bool is_current() noexcept override;
  event_handle create_event() override;
  void destroy_event(event_handle event) noexcept override;
  void record(event_handle event, void* stream, scope reach) override;
  bool has_passed(event_handle event) override;
  void wait(void* stream, event_handle event, scope reach) override;
  void drain(void* stream) noexcept override;
  void wait_for_all() override;
  void upload(void* stream, address target, std::span<const std::byte> bytes) override;
  void copy(void* stream, address target, address source, std::size_t bytes) override;
  address allocate(std::size_t bytes) override;
  void free(address start) noexcept override;
  std::byte* allocate_pinned(std::size_t bytes) override;
  void take_lock(void* stream, address word) override { swap_word(stream, word, 0, 1); }
  void return_lock(void* stream, address word) override { swap_word(stream, word, 1, 0); }
  void queue_as_one(void* stream, const std::function<void(void*)>& describe) override;
  void* last_captured(void* stream) override;
  bool capture_before(void* stream, const captured_steps& steps,
                      const std::function<void()>& work) override;
  bool capture_takes_events(void* stream) override;
  void give_to_graph(void* stream, graph_property property) override;

  void download(std::span<std::byte> bytes, address source);
  void clear(void* stream, address target, std::size_t bytes);
  /// Memory that ends with the context, and whose `free` may wait for the device; 0 if there is
  /// none.
  address allocate_in_context(std::size_t bytes);

  /// False once the context has been destroyed or reset.
  [[nodiscard]] bool is_alive() const noexcept;
  /// A pool outlives its context, so a later context frees it.
  void free_pool(const gpu& successor) noexcept;

  [[nodiscard]] const gpu_properties& properties() const { return properties_; }

 private:
  enum class answer : std::uint8_t { unknown, yes, no };

  CUmemoryPool pool();
  void find_whether_free_waits();
  [[nodiscard]] CUstream resolve(void* stream) const;
  [[nodiscard]] CUgraph captured_graph(void* stream) const;
  void finish_if_now(void* stream) const;
  /// Queues a kernel that waits until it can change the word `from` one value `to` another.
  void swap_word(void* stream, address word, unsigned from, unsigned to);

  CUcontext handle_;
  unsigned long long id_;
  bool is_primary_;
  CUdevice ordinal_ = 0;
  gpu_properties properties_;
  CUstream side_stream_ = nullptr;  // Never waits for another stream.
  std::mutex batch_lock_;
  CUstream batch_stream_ = nullptr;  // Only ever captured.
  std::atomic<CUfunction> swap_kernel_{nullptr};

  // Asking a destroyed context anything is undefined. Asking about an address is not, and the id of
  // an allocation is never used again.
  std::byte* witness_ = nullptr;
  unsigned long long witness_id_ = 0;

  std::atomic<CUmemoryPool> pool_{nullptr};
  std::atomic<bool> has_slab_{false};
  std::mutex pooled_lock_;
  std::set<address> pooled_;
  std::atomic<answer> free_waits_{answer::unknown};
  std::mutex probe_lock_;
  std::atomic<bool> probe_has_ended_{false};
};

}  // namespace constmem::detail::cuda
