#include <constmem/cuda/detail/lease_state.hpp>
#include <constmem/error.hpp>

#include <atomic>
#include <cstring>

#include "cuda/modules/context.hpp"
#include "residency/held_range.hpp"
#include "support/process.hpp"
#include "support/public_call.hpp"

namespace constmem::detail {

using cuda::context;

namespace {

// Far from the small numbers that a table in the same bytes would be likely to hold.
std::atomic<unsigned long long> last_serial{0x9e3779b97f4a7c15};

table_values word_of(unsigned long long serial) {
  table_values values = array_layout(1, sizeof serial, unit_bytes);
  values.host = image_ref{values.bytes, values.alignment};
  std::memcpy(values.host.data(), &serial, sizeof serial);
  return values;
}

}  // namespace

struct lease_state::held {
  held(context& on, CUstream own_stream, const stream_info& now, table_values values)
      : owner{on},
        stream{own_stream},
        stream_id{now.id},
        range{on.tables, now, std::move(values)} {}

  /// A per-thread stream on another thread, or a handle that has been reused, is another stream.
  [[nodiscard]] bool is_own(const stream_info& now) const {
    return now.capturing() || stream_id == 0 || now.id == stream_id;
  }

  void clear_word(const std::optional<stream_info>& now) {
    const bool in_order = now && !now->capturing();
    if (!in_order) owner.device.wait_for_all();
    if (word_address != 0) {
      owner.device.clear(in_order ? now->handle : device::now, word_address, sizeof serial);
    }
  }

  context& owner;
  CUstream stream;
  std::uint64_t stream_id;  // 0 if the lease began in a capture.
  held_range range;
  // In checked builds, a word of global memory that holds `serial` until the lease ends.
  std::optional<held_range> word;
  address word_address = 0;
  unsigned long long serial = 0;
};

lease_state::lease_state(table_values values, cudaStream_t stream, bool checked) : held_{nullptr} {
  context& owner = context::current();
  ++owner.leases;  // First, so that a file that is loaded from now on looks for its arena.
  try {
    public_call([&] {
      owner.find_arenas();
      const stream_info now = cuda::describe_stream(stream);
      auto made = std::make_unique<held>(owner, stream, now, std::move(values));
      if (checked) {
        made->serial = ++last_serial;
        made->word.emplace(owner.tables, now, word_of(made->serial), bank{});
      }
      held_ = made.release();
    });
  } catch (...) {
    --owner.leases;
    throw;
  }
}

lease_state::lease_state(lease_state&& other) noexcept
    : held_{std::exchange(other.held_, nullptr)} {}

lease_state& lease_state::operator=(lease_state&& other) noexcept {
  if (this == &other) return *this;
  end(false);
  held_ = std::exchange(other.held_, nullptr);
  return *this;
}

lease_state::location lease_state::view() const {
  if (held_ == nullptr) throw error{"this lease has been released"};
  const context::scope entered{held_->owner};
  held_->owner.find_arenas();
  const stream_info now = cuda::describe_stream(held_->stream);
  if (!held_->is_own(now)) throw error{"a lease on a per-thread stream was used by another thread"};
  const address start = held_->range.view(now);
  location result{static_cast<unsigned>(start / unit_bytes), held_->range.values().shape.size,
                  nullptr, 0};
  // A graph's share outlasts the lease.
  if (held_->word && !now.capturing()) {
    held_->word_address = held_->word->view(now);
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    result.word = reinterpret_cast<const unsigned long long*>(held_->word_address);
    result.serial = held_->serial;
  }
  return result;
}

void lease_state::end(bool stream_is_alive) noexcept {
  held* ended = std::exchange(held_, nullptr);
  if (ended == nullptr || is_forked_child()) return;
  const std::unique_ptr<held> owned{ended};
  --ended->owner.leases;
  // Any call on a destroyed stream crashes the driver, but the default streams always exist.
  const bool may_touch =
      stream_is_alive || ended->stream == CU_STREAM_LEGACY || ended->stream == CU_STREAM_PER_THREAD;
  if (!may_touch && !ended->word) return;
  try {
    const context::scope entered{ended->owner};
    std::optional<stream_info> now;
    if (may_touch) now = cuda::describe_stream(ended->stream);
    if (now && !ended->is_own(*now)) now.reset();
    if (ended->word) ended->clear_word(now);
    if (!now) return;
    if (now->capturing()) ended->range.view(*now);  // A view from before may have been captured.
    ended->range.release(&*now);
  } catch (...) {  // NOLINT(bugprone-empty-catch): the ranges end safely with no stream too.
  }
}

}  // namespace constmem::detail
