#pragma once

#include <cstddef>
#include <list>
#include <mutex>
#include <vector>

#include "opencl/api.hpp"

namespace constmem::detail::opencl {

/// The buffers that the library has let go, but that queued kernels keep alive. Safe under threads.
class backlog {
 public:
  /// Smaller buffers cost less than the commands that read them.
  static constexpr std::size_t least_bytes = 4096;

  void add(std::size_t bytes, std::vector<owned<cl_event>> readers) noexcept;
  /// Waits for the oldest, until a new buffer of this size would not take them past their limit.
  void make_room(std::size_t bytes);

 private:
  struct entry {
    std::size_t bytes;
    std::vector<owned<cl_event>> readers;

    [[nodiscard]] bool is_freed() const;
  };

  std::mutex lock_;
  std::list<entry> oldest_first_;
  std::size_t bytes_ = 0;
};

}  // namespace constmem::detail::opencl
