#include "residency/reservation.hpp"

#include "support/trace.hpp"

namespace constmem::detail {

// Delegating makes the destructor run if the body throws.
reservation::reservation(residency& state, const stream_info& stream, std::span<claim> claims)
    : reservation{state, launch_plan{stream, claims}} {
  state_.pin(plan_);
  for (const fence& each : plan_.host_waits) state_.wait(device::now, each);
  for (const fence& each : plan_.stream_waits) state_.wait(stream.handle, each);
  if (!plan_.uploads.empty()) queue_uploads();
  is_uploaded_ = true;

  if (!stream.capturing()) return;
  std::vector<device_copy*> held;
  for (const claim& wanted : claims) {
    if (wanted.copy != nullptr) held.push_back(wanted.copy);
  }
  if (!held.empty()) state_.share_with_graph(stream, held);
}

reservation::~reservation() {
  if (plan_.turn && finished_ == 0) finished_ = add_fence();
  const std::uint64_t uploaded = uploaded_ == 0 ? finished_ : uploaded_;
  state_.unpin(plan_, is_uploaded_ ? std::optional{uploaded} : std::nullopt, finished_);
}

void reservation::queue_uploads() {
  const trace_range traced{"constmem upload"};
  for (const launch_plan::upload& each : plan_.uploads) {
    const byte_range whole{0, each.wanted->values->bytes};
    for (const byte_range& part : each.changes.empty() ? std::span{&whole, 1} : each.changes) {
      state_.write(each.immediate ? nullptr : &plan_, each.where.base + each.wanted->start,
                   *each.wanted->values, part);
    }
  }
  if (plan_.turn && plan_.fences_uploads) uploaded_ = plan_.line->record(plan_.stream.handle);
}

// An event adds a sixth to a launch. Other streams may need to wait for the arena or for a large
// table, but never for a little global memory, so there a later event can stand in.
std::uint64_t reservation::add_fence() noexcept {
  std::size_t bytes = 0;
  bool is_awaited = plan_.fences_uploads;
  for (const claim& wanted : plan_.claims) {
    if (wanted.copy == nullptr) continue;
    bytes += wanted.values->bytes;
    is_awaited = is_awaited || wanted.in_arena();
  }
  if (is_awaited || bytes > small_image_bytes) return plan_.line->record(plan_.stream.handle);
  const bool has_work = bytes > 0 || !plan_.staged.empty();
  return has_work ? plan_.line->record_or_defer(plan_.stream.handle) : 0;
}

}  // namespace constmem::detail
