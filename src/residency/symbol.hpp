#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <span>
#include <vector>

#include "residency/reservation.hpp"

namespace constmem::detail {

/// A user's own `__constant__` variable, which launches take turns to fill. Launches that agree on
/// its values run together; the others are ordered by fences. Replays of a graph cannot be seen, so
/// while a graph that binds it lives, every launch passes a gate on the device instead. Launches
/// that follow each other in one capture pass it together.
class symbol {
 public:
  struct fill {
    symbol* target;
    const table_values* values;
    std::size_t offset = 0;
  };
  /// Queues the kernel on the stream that it is given, once the claims have their ranges.
  using enqueue = std::function<void(void* stream)>;

  symbol(residency& state, address start) : state_{state}, start_{start} {}
  symbol(const symbol&) = delete;
  symbol& operator=(const symbol&) = delete;
  ~symbol();

  /// Runs a kernel that reads these parts of symbols, of which none overlap. `claims` are its other
  /// tables, followed by one spare for each fill.
  static void launch(const stream_info& stream, std::span<fill> fills, std::span<claim> claims,
                     const enqueue& kernel);

 private:
  class gated_launch;

  /// The parts of a symbol whose values are known to the host.
  class contents {
   public:
    [[nodiscard]] bool holds(const fill& wanted);
    /// Forgets what `changed` overlaps.
    void erase(const fill& changed);
    void add(const fill& written);
    void clear() { parts_.clear(); }

   private:
    struct part {
      std::size_t offset;
      std::pair<std::uint64_t, std::uint64_t> image;  // Its serial and version.
      std::vector<std::byte> bytes;
    };
    std::vector<part> parts_;
  };

  /// The steps by which some launches in a capture leave the gates of their symbols.
  struct captured_exit {
    void* stream;
    device::captured_steps steps;
  };

  void fill_in_order(const stream_info& stream, reservation& reserved, const fill& wanted);
  void open_gate(const stream_info& stream);

  residency& state_;
  address start_;

  std::mutex turn_;
  contents filled_with_;
  fence filled_;
  readers readers_;

  std::weak_ptr<void> graphs_;   // Shared by the graphs that bind it.
  event_handle gate_ = nullptr;  // Each gated launch waits for it, and records it again.
  // Two threads that launch at the same instant both pass the gate. This lock then parts them.
  address lock_word_ = 0;

  // These are about the last capture that bound it.
  std::uint64_t last_capture_ = 0;
  bool capture_takes_events_ = true;
  event_handle inside_graph_ = nullptr;  // Orders its branches.
  std::shared_ptr<captured_exit> exit_;
  contents captured_with_;
};

}  // namespace constmem::detail
