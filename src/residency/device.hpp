#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>

#include "residency/ranges/range_allocator.hpp"

namespace constmem::detail {

using event_handle = void*;

/// A stream for the length of one call. Handles are reused, so only `id` may be remembered.
struct stream_info {
  void* handle = nullptr;
  std::uint64_t id = 0;       ///< Not set during capture.
  std::uint64_t capture = 0;  ///< Tells captures apart; 0 outside one.

  [[nodiscard]] bool capturing() const { return capture != 0; }
};

/// Something that a graph owns. It may be destroyed on a thread that must not call the driver.
using graph_property = std::shared_ptr<void>;

/// All that residency asks of one context. Calls that are not `noexcept` throw `error`.
class device {
 public:
  /// As a stream: do it before returning, without waiting for any of the user's streams.
  static constexpr void* now = nullptr;

  /// How an event acts when its stream is being captured.
  enum class scope : std::uint8_t {
    local,     ///< An edge inside the graph.
    external,  ///< Recorded, or waited for, at every replay.
  };

  /// Steps that follow each other in a captured graph.
  struct captured_steps {
    void* first;
    void* last;
  };

  virtual ~device() = default;

  /// Whether the calling thread may use this device.
  virtual bool is_current() noexcept = 0;

  virtual event_handle create_event() = 0;
  virtual void destroy_event(event_handle event) noexcept = 0;
  virtual void record(event_handle event, void* stream, scope reach) = 0;
  virtual bool has_passed(event_handle event) = 0;
  /// With `now`, the host waits.
  virtual void wait(void* stream, event_handle event, scope reach) = 0;
  /// The last resort when a fence cannot be recorded: the host waits for the stream.
  virtual void drain(void* stream) noexcept = 0;

  /// The host waits for every stream, and if it can breaks no capture.
  virtual void wait_for_all() = 0;

  /// On a stream, the bytes must be pinned, and stay as they are until the copy has run.
  virtual void upload(void* stream, address target, std::span<const std::byte> bytes) = 0;
  virtual void copy(void* stream, address target, address source, std::size_t bytes) = 0;

  /// Global memory, aligned to `max_alignment`; 0 when there is not enough.
  virtual address allocate(std::size_t bytes) = 0;
  virtual void free(address start) noexcept = 0;
  /// Page-locked host memory, which lasts as long as the context.
  virtual std::byte* allocate_pinned(std::size_t bytes) = 0;

  /// Queues the taking, or the return, of a lock on the device. `word` starts as zero.
  virtual void take_lock(void* stream, address word) = 0;
  virtual void return_lock(void* stream, address word) = 0;

  /// `describe` queues work on the stream that it is given, as if that were being captured. Then
  /// all of it enters `stream` in one step, or none does.
  virtual void queue_as_one(void* stream, const std::function<void(void*)>& describe) = 0;

  /// The step that the capturing stream's next work would follow; null unless there is just one.
  virtual void* last_captured(void* stream) = 0;
  /// If only plain work has been captured since `steps`, moves them behind what `work` captures.
  /// Otherwise it does nothing, and returns false.
  virtual bool capture_before(void* stream, const captured_steps& steps,
                              const std::function<void()>& work) = 0;
  /// False if the graph may be the body of a conditional node, which can hold no external event.
  virtual bool capture_takes_events(void* stream) = 0;

  /// Keeps `property` until the graph that `stream` is capturing and all its replays are gone.
  virtual void give_to_graph(void* stream, graph_property property) = 0;
};

}  // namespace constmem::detail
