#include "residency/symbol.hpp"

#include <constmem/error.hpp>

#include <algorithm>
#include <array>
#include <vector>

namespace constmem::detail {

symbol::~symbol() {
  device& driver = state_.driver();
  if (lock_word_ != 0 && driver.is_current()) driver.free(lock_word_);
  for (event_handle event : {gate_, inside_graph_}) {
    if (event != nullptr) driver.destroy_event(event);
  }
}

void symbol::launch(const stream_info& stream, std::span<fill> fills, std::span<claim> claims,
                    const enqueue& kernel) {
  // In order of address, so that two launches never wait for each other.
  std::ranges::sort(fills, {}, &fill::target);
  std::array<std::unique_lock<std::mutex>, max_tables> turns;
  bool is_gated = stream.capturing();
  for (std::size_t index = 0; const fill& each : fills) {
    turns[index++] = std::unique_lock{each.target->turn_};
    is_gated = is_gated || !each.target->graphs_.expired();
  }

  // Behind a gate, each symbol is copied from its values in global memory.
  const std::span<claim> sources = claims.last(fills.size());
  std::ranges::transform(fills, sources.begin(),
                         [](const fill& each) { return claim{each.values}; });
  reservation reserved{fills.front().target->state_, stream,
                       is_gated ? claims : claims.first(claims.size() - fills.size())};
  if (stream.capturing()) return launch_through_gates(stream, fills, sources, kernel);

  for (const fill& each : fills) each.target->readers_.prepare_note();
  std::exception_ptr failure;
  try {
    is_gated ? launch_through_gates(stream, fills, sources, kernel)
             : launch_in_order(stream, fills, reserved, kernel);
  } catch (...) {
    failure = std::current_exception();  // An upload may have been queued, and needs the fence.
  }
  const fence finished = reserved.finish();
  for (const fill& each : fills)
    each.target->readers_.note(finished.line, finished.number, every_bank);
  if (failure) std::rethrow_exception(failure);
}

void symbol::launch_in_order(const stream_info& stream, std::span<const fill> fills,
                             reservation& reserved, const enqueue& kernel) {
  for (const fill& each : fills) each.target->fill_in_order(stream, reserved, *each.values);
  kernel(stream.handle);
}

void symbol::launch_through_gates(const stream_info& stream, std::span<const fill> fills,
                                  std::span<const claim> sources, const enqueue& kernel) {
  using scope = device::scope;
  device& driver = fills.front().target->state_.driver();
  const auto queue_steps = [&](void* target) {
    for (const fill& each : fills) driver.wait(target, each.target->gate_, scope::external);
    for (std::size_t index = 0; const auto [bound, values] : fills) {
      driver.take_lock(target, bound->lock_word_);
      if (values->bytes > 0)
        driver.copy(target, bound->start_, sources[index].start, values->bytes);
      ++index;
    }
    kernel(target);
    for (const fill& each : fills) driver.return_lock(target, each.target->lock_word_);
    for (const fill& each : fills) driver.record(each.target->gate_, target, scope::external);
  };
  for (const fill& each : fills) each.target->open_gate(stream);
  if (!stream.capturing()) return driver.queue_as_one(stream.handle, queue_steps);

  try {
    for (const fill& each : fills) {
      if (each.target->last_capture_ != stream.capture) continue;
      driver.wait(stream.handle, each.target->inside_graph_, scope::local);
    }
    queue_steps(stream.handle);
    for (const fill& each : fills) {
      driver.record(each.target->inside_graph_, stream.handle, scope::local);
      each.target->last_capture_ = stream.capture;
    }
  } catch (...) {
    driver.drain(stream.handle);  // Fails the capture: half of these steps would be unsafe.
    throw;
  }
}

void symbol::fill_in_order(const stream_info& stream, reservation& reserved,
                           const table_values& values) {
  if (values.bytes == 0) return;
  const std::shared_ptr<timeline>& line = reserved.line();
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
  reserved.write(start_, values);
  if (source == nullptr) return;
  filled_ = {line, line->record(stream.handle)};
  image_serial_ = source->serial();
  image_version_ = source->version();
}

void symbol::open_gate(const stream_info& stream) {
  device& driver = state_.driver();
  graph_property graphs = graphs_.lock();
  if (!graphs) {  // Earlier launches may not have passed the gate.
    observer host;
    std::vector<fence> earlier;
    readers_.collect_blockers(host, earlier);
    for (const fence& each : earlier)
      state_.wait(stream.capturing() ? device::now : stream.handle, each);
  }
  image_serial_ = 0;
  if (gate_ == nullptr) {
    if (inside_graph_ == nullptr) inside_graph_ = driver.create_event();
    constexpr std::array<std::byte, unit_bytes> zeros{};
    if (lock_word_ == 0) lock_word_ = driver.allocate(zeros.size());
    if (lock_word_ == 0) throw error{"out of device memory"};
    driver.upload(device::now, lock_word_, zeros);
    gate_ = driver.create_event();
  }
  if (!stream.capturing()) return;
  if (!graphs) graphs_ = graphs = std::make_shared<bool>();
  state_.share_with_graph(stream, {}, std::move(graphs));
}

}  // namespace constmem::detail
