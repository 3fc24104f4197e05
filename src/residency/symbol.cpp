#include "residency/symbol.hpp"

#include <constmem/error.hpp>

#include <algorithm>
#include <array>
#include <vector>

namespace constmem::detail {

symbol::~symbol() {
  if (lock_word_ != 0 && state_.device_.is_current()) state_.device_.free(lock_word_);
  for (event_handle event : {gate_, inside_graph_}) {
    if (event != nullptr) state_.device_.destroy_event(event);
  }
}

void symbol::fill_in_order(const stream_info& stream, const std::shared_ptr<timeline>& line,
                           const table_values& values) {
  if (values.bytes == 0) return;
  observer own{line.get()};
  const image* source = values.host.get();
  if (source != nullptr && source->serial() == image_serial_ &&
      source->version() == image_version_) {
    if (own.must_wait(filled_)) state_.wait(stream.handle, filled_);
    return;
  }
  std::vector<fence> earlier;
  readers_.collect_blockers(own, earlier);
  for (const fence& each : earlier) state_.wait(stream.handle, each);
  readers_.forget(every_bank);
  image_serial_ = 0;
  state_.write(stream.handle, start_, values, {0, values.bytes});
  if (source == nullptr) return;
  filled_ = {line, line->record(stream.handle)};
  image_serial_ = source->serial();
  image_version_ = source->version();
}

void symbol::open_gate() {
  if (gate_ != nullptr) return;
  observer host;
  std::vector<fence> earlier;
  readers_.collect_blockers(host, earlier);
  for (const fence& each : earlier) state_.wait(device::now, each);
  if (inside_graph_ == nullptr) inside_graph_ = state_.device_.create_event();
  constexpr std::array<std::byte, unit_bytes> zeros{};
  if (lock_word_ == 0) lock_word_ = state_.device_.allocate(zeros.size());
  if (lock_word_ == 0) throw error{"out of device memory"};
  state_.device_.upload(device::now, lock_word_, zeros);
  gate_ = state_.device_.create_event();
}

// In order of address, so that two launches never wait for each other.
symbol_turn::symbol_turn(const stream_info& stream, std::span<symbol_fill> fills) noexcept
    : stream_{stream}, fills_{fills}, gated_{stream.capturing()} {
  std::ranges::sort(fills_, {}, &symbol_fill::target);
  for (const symbol_fill& each : fills_) {
    each.target->turn_.lock();
    gated_ = gated_ || each.target->gate_ != nullptr;
  }
}

symbol_turn::~symbol_turn() {
  for (const symbol_fill& each : fills_) each.target->turn_.unlock();
}

void symbol_turn::run(const reservation& reserved, std::span<const claim> staged,
                      const enqueue& kernel) {
  if (fills_.empty()) return kernel(stream_.handle);
  if (!gated_) return run_in_order(reserved.line(), kernel);
  for (const symbol_fill& each : fills_) each.target->open_gate();
  device& driver = fills_.front().target->state_.device_;
  if (!stream_.capturing()) {
    return driver.queue_as_one(stream_.handle,
                               [&](void* batch) { run_through_gates(batch, staged, kernel); });
  }

  try {
    for (const symbol_fill& each : fills_) {
      if (each.target->last_capture_ != stream_.capture) continue;
      driver.wait(stream_.handle, each.target->inside_graph_, device::scope::local);
    }
    run_through_gates(stream_.handle, staged, kernel);
    for (const symbol_fill& each : fills_) {
      driver.record(each.target->inside_graph_, stream_.handle, device::scope::local);
      each.target->last_capture_ = stream_.capture;
    }
  } catch (...) {
    driver.drain(stream_.handle);  // Fails the capture: half of these steps would be unsafe.
    throw;
  }
}

void symbol_turn::run_in_order(const std::shared_ptr<timeline>& line, const enqueue& kernel) {
  for (const symbol_fill& each : fills_) each.target->readers_.prepare_note();
  const auto fence_all = [&] {
    const std::uint64_t number = line->record(stream_.handle);
    for (const symbol_fill& each : fills_) each.target->readers_.note(line, number, every_bank);
  };
  try {
    for (const symbol_fill& each : fills_) each.target->fill_in_order(stream_, line, *each.values);
    kernel(stream_.handle);
  } catch (...) {
    fence_all();  // An upload may have been queued.
    throw;
  }
  fence_all();
}

void symbol_turn::run_through_gates(void* stream, std::span<const claim> staged,
                                    const enqueue& kernel) {
  device& driver = fills_.front().target->state_.device_;
  for (const symbol_fill& each : fills_)
    driver.wait(stream, each.target->gate_, device::scope::external);
  for (std::size_t index = 0; const auto [target, values] : fills_) {
    driver.take_lock(stream, target->lock_word_);
    if (values->bytes > 0) driver.copy(stream, target->start_, staged[index].start, values->bytes);
    ++index;
  }
  kernel(stream);
  for (const symbol_fill& each : fills_) driver.return_lock(stream, each.target->lock_word_);
  for (const symbol_fill& each : fills_)
    driver.record(each.target->gate_, stream, device::scope::external);
}

}  // namespace constmem::detail
