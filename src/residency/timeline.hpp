#pragma once

#include <constmem/detail/word_lock.hpp>

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <mutex>

#include "residency/device.hpp"

namespace constmem::detail {

/// The fences of one stream, numbered in order, on a fixed number of events. It never keeps the
/// stream's handle, so it is still right after the stream is destroyed.
class timeline {
 public:
  static constexpr int most_deferred = 15;  ///< Fences in a row.
  static constexpr int most_deferring_streams = 32;

  /// All timelines of one device share `deferring_streams`, which starts at 0.
  timeline(device& owner, std::atomic<int>& deferring_streams)
      : device_{owner}, deferring_streams_{deferring_streams} {}
  timeline(const timeline&) = delete;
  timeline& operator=(const timeline&) = delete;
  ~timeline();

  /// Held from a launch's first upload to its fence, so that threads on one stream take turns.
  std::mutex& turn() { return turn_; }

  /// The number of a fence behind all that is in the stream. The caller holds `turn()`.
  std::uint64_t record(void* stream) noexcept;

  /// The same with no handle to record on. The stream's next fence stands in; if one is needed
  /// sooner, the host has to wait for the whole device.
  std::uint64_t promise() noexcept {
    may_defer_ = 0;
    return ++issued_;
  }
  /// Saves most of a busy stream's events by promising them. The stream may never be seen again, so
  /// this is only for work whose memory nothing will have to wait for.
  std::uint64_t record_or_defer(void* stream) noexcept;

  [[nodiscard]] bool is_only_promised(std::uint64_t number) const {
    return number > recorded_.load() && !known_passed(number);
  }

  /// Answers from memory, and may say no about a fence that has just passed.
  [[nodiscard]] bool known_passed(std::uint64_t number) const { return number <= passed_.load(); }
  [[nodiscard]] bool has_passed(std::uint64_t number);

  /// Makes `stream`, or with `device::now` the host, wait for the fence.
  void make_wait(void* stream, std::uint64_t number);

 private:
  struct mark {
    event_handle event = nullptr;
    std::uint64_t number = 0;  // Stands for every fence since the mark before.
  };

  static constexpr std::size_t capacity = 32;
  static constexpr std::uint64_t records_between_polls = 8;
  static constexpr std::uint64_t records_before_deferring = 64;  // Brief streams never defer.

  mark& at(std::size_t index) { return marks_[(oldest_ + index) % capacity]; }
  mark& covering(std::uint64_t number);
  bool poll(const mark& pending);
  mark& next_mark();
  void note_passed(std::uint64_t number);

  device& device_;
  std::atomic<int>& deferring_streams_;
  std::mutex turn_;
  word_lock marks_lock_;  // Never held over a call that can block.
  std::array<mark, capacity> marks_{};
  std::size_t oldest_ = 0;
  std::size_t count_ = 0;
  // These four are under `turn_`.
  std::uint64_t issued_ = 0;
  std::uint64_t records_ = 0;
  int may_defer_ = 0;
  bool is_deferring_ = false;
  std::atomic<std::uint64_t> recorded_{0};
  std::atomic<std::uint64_t> passed_{0};
};

/// A point in a stream. With no timeline it has passed.
struct fence {
  std::shared_ptr<timeline> line;
  std::uint64_t number = 0;
};

}  // namespace constmem::detail
