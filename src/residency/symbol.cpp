#include "residency/symbol.hpp"

#include <constmem/error.hpp>

#include <algorithm>
#include <array>
#include <cstring>

#include "support/inline_list.hpp"

namespace constmem::detail {

/// A launch that waits at the gate of each of its symbols, copies their values from global memory,
/// runs, and leaves.
class symbol::gated_launch {
 public:
  gated_launch(const stream_info& stream, std::span<symbol* const> symbols,
               std::span<const fill> fills, std::span<const claim> sources, const enqueue& kernel)
      : stream_{stream},
        symbols_{symbols},
        fills_{fills},
        sources_{sources},
        kernel_{kernel},
        driver_{symbols.front()->state_.driver()} {
    for (symbol* each : symbols_) each->open_gate(stream);
  }

  void queue() {
    driver_.queue_as_one(stream_.handle, [&](void* target) {
      enter(target);
      run(target);
      leave(target);
    });
  }

  void capture() {
    try {
      if (!join_the_last()) capture_alone();
    } catch (...) {
      driver_.drain(stream_.handle);  // Fails the capture: half of these steps would be unsafe.
      throw;
    }
  }

 private:
  bool join_the_last() {
    const std::shared_ptr<captured_exit>& last = symbols_.front()->exit_;
    const auto is_held = [&](const symbol* each) {
      return each->last_capture_ == stream_.capture && each->exit_ == last;
    };
    return last && last->stream == stream_.handle && std::ranges::all_of(symbols_, is_held) &&
           driver_.capture_before(stream_.handle, last->steps, [&] { run(stream_.handle); });
  }

  void capture_alone() {
    for (symbol* each : symbols_) {
      if (each->last_capture_ == stream_.capture) {
        driver_.wait(stream_.handle, each->inside_graph_, device::scope::local);
      } else {
        each->capture_takes_events_ = driver_.capture_takes_events(stream_.handle);
      }
      each->captured_with_.clear();
    }
    has_events_ = symbols_.front()->capture_takes_events_;
    enter(stream_.handle);
    run(stream_.handle);
    const auto left =
        std::make_shared<captured_exit>(captured_exit{stream_.handle, leave(stream_.handle)});
    for (symbol* each : symbols_) {
      driver_.record(each->inside_graph_, stream_.handle, device::scope::local);
      each->last_capture_ = stream_.capture;
      each->exit_ = left;
    }
  }

  void enter(void* target) {
    for (const symbol* each : symbols_) {
      if (has_events_) driver_.wait(target, each->gate_, device::scope::external);
    }
    for (const symbol* each : symbols_) driver_.take_lock(target, each->lock_word_);
  }

  void run(void* target) {
    for (std::size_t index = 0; const fill& each : fills_) {
      const address source = sources_[index++].start;
      contents& captured = each.target->captured_with_;
      if (each.values->bytes == 0 || (stream_.capturing() && captured.holds(each))) continue;
      driver_.copy(target, each.target->start_ + each.offset, source, each.values->bytes);
      if (!stream_.capturing()) continue;
      captured.erase(each);
      captured.add(each);
    }
    kernel_(target);
  }

  device::captured_steps leave(void* target) {
    void* first = nullptr;
    for (const symbol* each : symbols_) {
      driver_.return_lock(target, each->lock_word_);
      if (first == nullptr) first = driver_.last_captured(target);
    }
    for (const symbol* each : symbols_) {
      if (has_events_) driver_.record(each->gate_, target, device::scope::external);
    }
    return {first, driver_.last_captured(target)};
  }

  const stream_info& stream_;
  std::span<symbol* const> symbols_;
  std::span<const fill> fills_;
  std::span<const claim> sources_;
  const enqueue& kernel_;
  device& driver_;
  bool has_events_ = true;
};

bool symbol::contents::holds(const fill& wanted) {
  const image* source = wanted.values->host.get();
  const auto found = std::ranges::find(parts_, wanted.offset, &part::offset);
  if (source == nullptr || found == parts_.end() || found->bytes.size() != wanted.values->bytes)
    return false;
  const std::pair image{source->serial(), source->version()};
  if (found->image != image &&
      std::memcmp(found->bytes.data(), source->data(), found->bytes.size()) != 0)
    return false;
  found->image = image;
  return true;
}

void symbol::contents::erase(const fill& changed) {
  std::erase_if(parts_, [&](const part& each) {
    return each.offset < changed.offset + changed.values->bytes &&
           changed.offset < each.offset + each.bytes.size();
  });
}

void symbol::contents::add(const fill& written) {
  const image* source = written.values->host.get();
  if (source == nullptr) return;
  parts_.push_back({written.offset,
                    {source->serial(), source->version()},
                    {source->data(), source->data() + written.values->bytes}});
}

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
  inline_list<symbol*, max_tables> symbols;
  std::array<std::unique_lock<std::mutex>, max_tables> turns;
  bool is_gated = stream.capturing();
  for (const fill& each : fills) {
    if (!symbols.items().empty() && symbols.items().back() == each.target) continue;
    turns[symbols.items().size()] = std::unique_lock{each.target->turn_};
    symbols.add(each.target);
    is_gated = is_gated || !each.target->graphs_.expired();
  }

  // Behind a gate, each symbol is copied from its values in global memory.
  const std::span<claim> sources = claims.last(fills.size());
  std::ranges::transform(fills, sources.begin(),
                         [](const fill& each) { return claim{each.values}; });
  reservation reserved{fills.front().target->state_, stream,
                       is_gated ? claims : claims.first(claims.size() - fills.size())};
  if (stream.capturing())
    return gated_launch{stream, symbols.items(), fills, sources, kernel}.capture();

  for (symbol* each : symbols.items()) each->readers_.prepare_note();
  std::exception_ptr failure;
  try {
    if (is_gated) {
      gated_launch{stream, symbols.items(), fills, sources, kernel}.queue();
    } else {
      for (const fill& each : fills) each.target->fill_in_order(stream, reserved, each);
      kernel(stream.handle);
    }
  } catch (...) {
    failure = std::current_exception();  // An upload may have been queued, and needs the fence.
  }
  const fence finished = reserved.finish();
  for (symbol* each : symbols.items())
    each->readers_.note(finished.line, finished.number, every_bank);
  if (failure) std::rethrow_exception(failure);
}

void symbol::fill_in_order(const stream_info& stream, reservation& reserved, const fill& wanted) {
  if (wanted.values->bytes == 0) return;
  const std::shared_ptr<timeline>& line = reserved.line();
  observer own{line.get()};
  if (filled_with_.holds(wanted)) {
    if (own.must_wait(filled_)) state_.wait(stream.handle, filled_);
    return;
  }
  std::vector<fence> earlier;
  readers_.collect_blockers(own, earlier);
  for (const fence& each : earlier) state_.wait(stream.handle, each);
  readers_.forget(every_bank);
  filled_with_.erase(wanted);
  reserved.write(start_ + wanted.offset, *wanted.values);
  if (wanted.values->host.get() == nullptr) return;
  filled_ = {line, line->record(stream.handle)};
  filled_with_.add(wanted);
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
  filled_with_.clear();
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
