#include "residency/held_range.hpp"

#include <constmem/error.hpp>

#include <algorithm>

#include "residency/reservation.hpp"

namespace constmem::detail {

held_range::held_range(residency& state, const stream_info& stream, table_values values,
                       std::optional<bank> where)
    : state_{state}, values_{std::move(values)} {
  claim wanted{.values = &values_, .where = where};
  while (values_.bytes > 0 && copy_ == nullptr) {
    const reservation reserved{state_, stream, {&wanted, 1}};
    const std::scoped_lock locked{state_.lock_};
    // A module that arrived just now has missed both the upload and the list of leases.
    const auto missed = [&](const bank& each) { return wanted.copy->fill_in(each.id) == nullptr; };
    if (!where && std::ranges::any_of(state_.banks_, missed)) continue;
    wanted.copy->prepare_note();
    entry_ = state_.leases_.insert(state_.leases_.end(), {&values_, wanted.copy});
    copy_ = wanted.copy;
    ++copy_->holds;
  }
}

address held_range::view(const stream_info& stream) {
  if (copy_ == nullptr) return 0;
  std::unique_lock locked{state_.lock_};
  const address start = copy_->start();
  if (const std::size_t limit = state_.lease_limit();
      copy_->home == &state_.arena_ && copy_->range->end() > limit) {
    throw capacity_error{"the smaller arena of a module that was loaded after this lease",
                         values_.bytes, limit - std::min(limit, start)};
  }
  if (!stream.capturing()) {
    if (!read_on_) read_on_ = state_.timeline_of(stream);
    return start;
  }
  // The graph may be replayed on any stream, so the values must have arrived.
  const std::vector<device_copy::fill> uploads = copy_->fills;
  locked.unlock();
  for (const device_copy::fill& each : uploads) state_.wait(device::now, each.done);
  state_.share_with_graph(stream, {copy_});
  return start;
}

void held_range::release(const stream_info* stream) noexcept {
  if (copy_ == nullptr) return;
  std::uint64_t number = 0;
  if (read_on_) {
    const std::scoped_lock turn{read_on_->turn()};
    const bool can_record = stream != nullptr && !stream->capturing();
    number = can_record ? read_on_->record(stream->handle) : read_on_->promise();
  }
  const std::scoped_lock locked{state_.lock_};
  if (read_on_) copy_->note(read_on_, number, every_bank);
  --std::exchange(copy_, nullptr)->holds;
  state_.leases_.erase(entry_);
}

}  // namespace constmem::detail
