#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <span>

#include "residency/reservation.hpp"

namespace constmem::detail {

/// A user's own `__constant__` variable, which launches take turns to fill. Launches that agree on
/// its values run together; the others are ordered by fences. Replays of a graph cannot be seen, so
/// while a graph that binds it lives, every launch passes a gate on the device instead.
class symbol {
 public:
  struct fill {
    symbol* target;
    const table_values* values;
  };
  /// Queues the kernel on the stream that it is given, once the claims have their ranges.
  using enqueue = std::function<void(void* stream)>;

  symbol(residency& state, address start) : state_{state}, start_{start} {}
  symbol(const symbol&) = delete;
  symbol& operator=(const symbol&) = delete;
  ~symbol();

  /// Runs a kernel that reads these symbols, of which none is listed twice. `claims` are its other
  /// tables, followed by one spare for each fill.
  static void launch(const stream_info& stream, std::span<fill> fills, std::span<claim> claims,
                     const enqueue& kernel);

 private:
  static void launch_in_order(const stream_info& stream, std::span<const fill> fills,
                              reservation& reserved, const enqueue& kernel);
  static void launch_through_gates(const stream_info& stream, std::span<const fill> fills,
                                   std::span<const claim> sources, const enqueue& kernel);
  void fill_in_order(const stream_info& stream, reservation& reserved, const table_values& values);
  void open_gate(const stream_info& stream);

  residency& state_;
  address start_;

  std::mutex turn_;
  std::uint64_t image_serial_ = 0;  // 0 when the contents are not known.
  std::uint64_t image_version_ = 0;
  fence filled_;
  readers readers_;

  std::weak_ptr<void> graphs_;   // Shared by the graphs that bind it.
  event_handle gate_ = nullptr;  // Each gated launch waits for it, and records it again.
  // Two threads that launch at the same instant both pass the gate. This lock then parts them.
  address lock_word_ = 0;
  event_handle inside_graph_ = nullptr;  // Orders the branches of one capture.
  std::uint64_t last_capture_ = 0;
};

}  // namespace constmem::detail
