#pragma once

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
  std::size_t constant_bytes = 0;
  std::size_t shared_bytes = 0;  ///< The most that one block may ask for.

  static gpu_properties of(CUdevice ordinal);
};

/// Throws if the stream is not valid, or its capture has failed.
stream_info describe_stream(CUstream stream);

/// The device interface on one CUDA context, which the calling thread must have current.
class gpu final : public device {
 public:
  /// Of the current context.
  gpu(CUcontext handle, unsigned long long id);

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
  void take_lock(void* stream, address word) override { swap_word(stream, word, 0, 1); }
  void return_lock(void* stream, address word) override { swap_word(stream, word, 1, 0); }
  void queue_as_one(void* stream, const std::function<void(void*)>& describe) override;
  void give_to_graph(void* stream, graph_property property) override;

  void download(std::span<std::byte> bytes, address source);
  void clear(address target, std::size_t bytes);

  /// False once the context has been destroyed or reset.
  [[nodiscard]] bool is_alive() const noexcept;
  /// A pool outlives its context, so the context that took this one's handle frees the memory.
  void free_all(const gpu& successor) noexcept;

  [[nodiscard]] CUcontext handle() const { return handle_; }
  [[nodiscard]] unsigned long long id() const { return id_; }
  [[nodiscard]] const gpu_properties& properties() const { return properties_; }

 private:
  [[nodiscard]] CUstream resolve(void* stream) const;
  void finish_if_now(void* stream) const;
  /// Queues a kernel that waits until it can change the word `from` one value `to` another.
  void swap_word(void* stream, address word, unsigned from, unsigned to);

  CUcontext handle_;
  unsigned long long id_;
  CUdevice ordinal_ = 0;
  gpu_properties properties_;
  CUstream side_stream_ = nullptr;  // Never waits for another stream.
  std::mutex batch_lock_;
  CUstream batch_stream_ = nullptr;  // Only ever captured.
  std::mutex setup_lock_;            // For the two that are made at first use.
  CUfunction swap_kernel_ = nullptr;
  CUmemoryPool pool_ = nullptr;
  std::mutex allocations_lock_;
  std::set<address> allocations_;
};

}  // namespace constmem::detail::cuda
