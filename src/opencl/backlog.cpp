#include "opencl/backlog.hpp"

#include <algorithm>

#include "support/process.hpp"
#include "tables/image.hpp"

namespace constmem::detail::opencl {

bool backlog::entry::is_freed() const {
  return std::ranges::all_of(readers,
                             [](const owned<cl_event>& each) { return has_ended(each.get()); });
}

void backlog::add(std::size_t bytes, std::vector<owned<cl_event>> readers) noexcept {
  if (readers.empty() || is_forked_child()) return;
  try {
    entry added{bytes, std::move(readers)};
    if (added.is_freed()) return;
    const std::scoped_lock locked{lock_};
    oldest_first_.push_back(std::move(added));
    bytes_ += bytes;
  } catch (...) {  // NOLINT(bugprone-empty-catch): the buffer goes uncounted.
  }
}

void backlog::make_room(std::size_t bytes) {
  for (std::unique_lock locked{lock_};; locked.lock()) {
    const auto is_full = [&] { return bytes_ + bytes > std::max(backlog_bytes, 2 * bytes); };
    for (auto each = oldest_first_.begin(); each != oldest_first_.end();) {
      if (each->is_freed()) {
        bytes_ -= each->bytes;
        each = oldest_first_.erase(each);
      } else {
        each = is_full() ? std::next(each) : oldest_first_.end();
      }
    }
    if (!is_full()) return;
    std::vector<owned<cl_event>> awaited;
    for (const owned<cl_event>& each : oldest_first_.front().readers)
      awaited.push_back(retained(each.get()));
    locked.unlock();
    for (const owned<cl_event>& each : awaited) {
      cl_event event = each.get();
      clWaitForEvents(1, &event);  // One that has failed is over too.
    }
  }
}

}  // namespace constmem::detail::opencl
