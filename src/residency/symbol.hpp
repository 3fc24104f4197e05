#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <span>

#include "residency/reservation.hpp"

namespace constmem::detail {

/// A user's own `__constant__` variable, which launches take turns to fill.
class symbol {
 public:
  symbol(residency& state, address start) : state_{state}, start_{start} {}
  symbol(const symbol&) = delete;
  symbol& operator=(const symbol&) = delete;
  ~symbol();

 private:
  friend class symbol_turn;

  void fill_in_order(const stream_info& stream, const std::shared_ptr<timeline>& line,
                     const table_values& values);
  void open_gate();

  residency& state_;
  address start_;

  word_lock turn_;
  std::uint64_t image_serial_ = 0;  // 0 when the contents are not known.
  std::uint64_t image_version_ = 0;
  fence filled_;
  readers readers_;

  // Replays are not seen here. So once a graph has bound the symbol, every launch waits for this
  // event, fills the symbol, runs, and records the event again.
  event_handle gate_ = nullptr;
  // Two threads that launch at the same instant both pass the gate. This lock then parts them.
  address lock_word_ = 0;
  event_handle inside_graph_ = nullptr;  // Does the same between the branches of one capture.
  std::uint64_t last_capture_ = 0;
};

struct symbol_fill {
  symbol* target;
  const table_values* values;
};

/// One launch's turn at its symbols. It is taken before the launch's reservation.
class symbol_turn {
 public:
  /// Queues the kernel on the stream that it is given.
  using enqueue = std::function<void(void* stream)>;

  /// No symbol may be listed twice.
  symbol_turn(const stream_info& stream, std::span<symbol_fill> fills) noexcept;
  symbol_turn(const symbol_turn&) = delete;
  symbol_turn& operator=(const symbol_turn&) = delete;
  ~symbol_turn();

  /// If so, the reservation must put each fill's values in global memory, in the fills' order.
  [[nodiscard]] bool needs_staging() const { return gated_; }

  void run(const reservation& reserved, std::span<const claim> staged, const enqueue& kernel);

 private:
  void run_in_order(const std::shared_ptr<timeline>& line, const enqueue& kernel);
  void run_through_gates(void* stream, std::span<const claim> staged, const enqueue& kernel);

  const stream_info& stream_;
  std::span<symbol_fill> fills_;
  bool gated_;
};

}  // namespace constmem::detail
