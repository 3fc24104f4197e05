#include "residency/held_range.hpp"

#include "residency/reservation.hpp"

namespace constmem::detail {

held_range::held_range(residency& state, const stream_info& stream, table_values values,
                       std::optional<bank> where)
    : state_{state}, values_{std::move(values)} {
  while (values_.bytes > 0 && !held_) {
    claim wanted{.values = &values_, .where = where};
    const reservation reserved{state_, stream, {&wanted, 1}};
    held_ = state_.hold(wanted);
  }
}

address held_range::view(const stream_info& stream) {
  if (!held_) return 0;
  if (!read_on_ && !stream.capturing()) read_on_ = state_.timeline_of(stream);
  return state_.view(*held_, stream);
}

void held_range::release(const stream_info* stream) noexcept {
  if (!held_) return;
  std::uint64_t number = 0;
  if (read_on_) {
    const std::scoped_lock turn{read_on_->turn()};
    const bool can_record = stream != nullptr && !stream->capturing();
    number = can_record ? read_on_->record(stream->handle) : read_on_->promise();
  }
  state_.release(*held_, {read_on_, number});
  held_.reset();
}

}  // namespace constmem::detail
