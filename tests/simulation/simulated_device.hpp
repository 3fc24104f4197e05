#pragma once

#include <atomic>
#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <random>
#include <string>
#include <vector>

#include "residency/device.hpp"
#include "residency/readers.hpp"

namespace simulation {

using constmem::detail::address;
using constmem::detail::bank;
using constmem::detail::event_handle;
using constmem::detail::stream_info;

/// What a kernel must find at an address, both when it starts and when it ends.
struct expected_read {
  address start;
  std::vector<std::byte> bytes;
};

/// A GPU whose streams run late and in any order that their waits allow. It reports what a real
/// one would silently get wrong.
class simulated_device final : public constmem::detail::device {
 public:
  struct graph;

  explicit simulated_device(unsigned seed, std::size_t memory_bytes = std::size_t{1} << 32);
  ~simulated_device() override;

  /// A destroyed stream's handle is given out again, while its work still runs.
  stream_info create_stream();
  void destroy_stream(const stream_info& ended);
  /// Nothing in a held stream runs, as behind a very long kernel.
  void hold(const stream_info& held, bool is_held = true);

  /// Memory outside the library's allocations, such as a module's arena.
  address map(std::size_t bytes);
  void run_kernel(void* target, std::vector<expected_read> reads);

  stream_info begin_capture(const stream_info& captured);
  /// Null if the capture failed.
  std::shared_ptr<graph> end_capture(const stream_info& captured);
  void replay(const std::shared_ptr<graph>& work, const stream_info& target);

  static std::size_t steps_of(const graph& work);

  /// Runs all that is not held. Says whether the stream is then empty.
  bool settle(const stream_info* watched = nullptr);

  /// Makes the call after the next `calls` fail.
  void fail_after(int calls) { calls_left_ = calls; }
  /// Whether that failure came, and cancels it if not.
  bool disarm() { return calls_left_.exchange(-1) < 0; }

  [[nodiscard]] std::vector<std::string> faults();
  [[nodiscard]] std::size_t kernels_run() const { return kernels_run_; }
  [[nodiscard]] std::size_t host_waits() const { return host_waits_; }
  [[nodiscard]] std::size_t records() const { return records_; }
  [[nodiscard]] std::size_t graph_properties() const { return graph_properties_; }
  [[nodiscard]] std::size_t live_events() const { return live_events_; }
  [[nodiscard]] std::size_t allocated_bytes() const { return allocated_; }

  [[nodiscard]] std::size_t pinned_slabs() const { return pinned_.size(); }

  /// True on a thread that is inside the simulator, whose own allocations must not be failed.
  static bool is_inside();

  bool is_current() noexcept override { return true; }
  event_handle create_event() override;
  void destroy_event(event_handle ended) noexcept override;
  void record(event_handle marked, void* target, scope reach) override;
  bool has_passed(event_handle marked) override;
  void wait(void* target, event_handle marked, scope reach) override;
  void drain(void* target) noexcept override;
  void wait_for_all() override;
  void take_lock(void* target, address word) override;
  void return_lock(void* target, address word) override;
  void upload(void* target, address to, std::span<const std::byte> bytes) override;
  void copy(void* target, address to, address from, std::size_t bytes) override;
  address allocate(std::size_t bytes) override;
  void free(address start) noexcept override;
  std::byte* allocate_pinned(std::size_t bytes) override;
  void queue_as_one(void* target, const std::function<void(void*)>& describe) override;
  void* last_captured(void* target) override;
  bool capture_before(void* target, const captured_steps& steps,
                      const std::function<void()>& work) override;
  bool capture_takes_events(void* target) override;
  void give_to_graph(void* target, constmem::detail::graph_property property) override;

 private:
  class call;
  struct stream;
  struct event;
  /// Returns false if it must wait.
  using operation = std::function<bool()>;
  using queue = std::deque<operation>;

  void maybe_fail();
  void submit(void* target, std::function<void(queue&)> add);
  void perform(void* target, const std::function<void()>& action);
  bool step();
  void run_until(const std::function<bool()>& done);
  std::byte* resolve(address start, std::size_t bytes);
  void verify(const std::vector<expected_read>& reads);

  std::recursive_mutex lock_;
  std::minstd_rand random_;
  std::vector<std::unique_ptr<stream>> handles_;
  std::vector<std::shared_ptr<queue>> queues_;
  std::vector<const queue*> held_;
  std::map<address, std::vector<std::byte>> memory_;
  std::map<const std::byte*, std::vector<std::byte>> pinned_;
  address next_address_ = address{1} << 20;
  std::size_t memory_bytes_;
  std::uint64_t last_id_ = 0;
  std::vector<std::string> faults_;

  std::atomic<int> calls_left_{-1};
  std::atomic<std::size_t> kernels_run_{0};
  std::atomic<std::size_t> host_waits_{0};
  std::atomic<std::size_t> records_{0};
  std::atomic<std::size_t> graph_properties_{0};
  std::atomic<std::size_t> live_events_{0};
  std::atomic<std::size_t> allocated_{0};
};

}  // namespace simulation
