#include "simulation/simulated_device.hpp"

#include <constmem/detail/table_values.hpp>
#include <constmem/error.hpp>

#include <algorithm>
#include <cstring>
#include <list>

namespace simulation {
namespace {

thread_local int depth = 0;

// A real driver blocks the host too, when a stream has this much waiting.
constexpr std::size_t queue_limit = 256;

}  // namespace

struct simulated_device::graph {
  std::list<std::function<void(queue&)>> nodes;
  std::vector<constmem::detail::graph_property> properties;
  bool failed = false;
  const void* last_lock = nullptr;
};

struct simulated_device::stream {
  std::shared_ptr<queue> work;  // Null once destroyed.
  std::shared_ptr<graph> capture;
};

struct simulated_device::event {
  std::shared_ptr<bool> passed = std::make_shared<bool>(true);
};

/// One driver call, during which the device moves on a little.
class simulated_device::call {
 public:
  explicit call(simulated_device& device) : locked_{device.lock_} {
    if (depth++ > 0) return;
    while (device.random_() % 5 < 2) device.step();
  }
  call(const call&) = delete;
  call& operator=(const call&) = delete;
  ~call() { --depth; }

 private:
  std::scoped_lock<std::recursive_mutex> locked_;
};

simulated_device::simulated_device(unsigned seed, std::size_t memory_bytes)
    : random_{seed}, memory_bytes_{memory_bytes} {}

simulated_device::~simulated_device() = default;

bool simulated_device::is_inside() { return depth > 0; }

stream_info simulated_device::create_stream() {
  const call entered{*this};
  auto unused = std::ranges::find_if(handles_, [](const auto& each) { return !each->work; });
  if (unused == handles_.end()) unused = handles_.insert(unused, std::make_unique<stream>());
  (*unused)->work = queues_.emplace_back(std::make_shared<queue>());
  return {unused->get(), ++last_id_, 0};
}

void simulated_device::destroy_stream(const stream_info& ended) {
  const call entered{*this};
  static_cast<stream*>(ended.handle)->work = nullptr;
  std::erase_if(queues_, [](const auto& each) { return each.use_count() == 1 && each->empty(); });
}

void simulated_device::hold(const stream_info& held, bool is_held) {
  const call entered{*this};
  const queue* work = static_cast<stream*>(held.handle)->work.get();
  std::erase(held_, work);
  if (is_held) held_.push_back(work);
}

address simulated_device::map(std::size_t bytes) {
  const call entered{*this};
  const address start = next_address_;
  next_address_ += constmem::detail::round_up(bytes, 4096) + 4096;
  memory_[start].assign(bytes, std::byte{0xcd});
  return start;
}

void simulated_device::run_kernel(void* target, std::vector<expected_read> reads) {
  maybe_fail();
  const call entered{*this};
  const auto shared = std::make_shared<const std::vector<expected_read>>(std::move(reads));
  perform(target, [this, shared] { verify(*shared); });
  perform(target, [this, shared] {
    verify(*shared);
    ++kernels_run_;
  });
}

stream_info simulated_device::begin_capture(const stream_info& captured) {
  const call entered{*this};
  static_cast<stream*>(captured.handle)->capture = std::make_shared<graph>();
  return {captured.handle, 0, ++last_id_};
}

std::shared_ptr<simulated_device::graph> simulated_device::end_capture(
    const stream_info& captured) {
  const call entered{*this};
  auto work = std::exchange(static_cast<stream*>(captured.handle)->capture, nullptr);
  return work->failed ? nullptr : work;
}

void simulated_device::replay(const std::shared_ptr<graph>& work, const stream_info& target) {
  const call entered{*this};
  submit(target.handle, [work](queue& into) {
    for (const auto& add : work->nodes) add(into);
    into.emplace_back([work] { return true; });  // The graph lives until it has run.
  });
}

bool simulated_device::settle(const stream_info* watched) {
  const call entered{*this};
  while (step()) {
  }
  return watched == nullptr || static_cast<stream*>(watched->handle)->work->empty();
}

std::vector<std::string> simulated_device::faults() {
  const call entered{*this};
  return faults_;
}

event_handle simulated_device::create_event() {
  maybe_fail();
  const call entered{*this};
  ++live_events_;
  return new event;
}

void simulated_device::destroy_event(event_handle ended) noexcept {
  const call entered{*this};
  --live_events_;
  delete static_cast<event*>(ended);
}

void simulated_device::record(event_handle marked, void* target, scope reach) {
  maybe_fail();
  const call entered{*this};
  if (static_cast<stream*>(target)->capture && reach == scope::local) return;  // Graphs are chains.
  ++records_;
  submit(target, [marked](queue& into) {
    const auto passed = static_cast<event*>(marked)->passed = std::make_shared<bool>(false);
    into.emplace_back([passed] { return *passed = true; });
  });
}

bool simulated_device::has_passed(event_handle marked) {
  maybe_fail();
  const call entered{*this};
  return *static_cast<event*>(marked)->passed;
}

void simulated_device::wait(void* target, event_handle marked, scope reach) {
  maybe_fail();
  const call entered{*this};
  if (target == now) {
    ++host_waits_;
    return run_until([passed = static_cast<event*>(marked)->passed] { return *passed; });
  }
  if (static_cast<stream*>(target)->capture && reach == scope::local) return;
  submit(target, [this, marked, reach](queue& into) {
    if (reach == scope::external && random_() % 4 == 0)
      return;  // As when two threads launch at once.
    into.emplace_back([passed = static_cast<event*>(marked)->passed] { return *passed; });
  });
}

void simulated_device::drain(void* target) noexcept {
  const call entered{*this};
  stream& drained = *static_cast<stream*>(target);
  if (drained.capture) {
    drained.capture->failed = true;
    return;
  }
  ++host_waits_;
  run_until([&] { return drained.work->empty(); });
}

void simulated_device::wait_for_all() {
  maybe_fail();
  const call entered{*this};
  ++host_waits_;
  run_until(
      [&] { return std::ranges::all_of(queues_, [](const auto& each) { return each->empty(); }); });
}

void simulated_device::take_lock(void* target, address word) {
  maybe_fail();
  const call entered{*this};
  submit(target, [this, word](queue& into) {
    into.emplace_back(
        [this, word] { return std::exchange(*resolve(word, 1), std::byte{1}) == std::byte{0}; });
  });
  if (const auto& capture = static_cast<stream*>(target)->capture)
    capture->last_lock = &capture->nodes.back();
}

void simulated_device::return_lock(void* target, address word) {
  maybe_fail();
  const call entered{*this};
  perform(target, [this, word] { *resolve(word, 1) = std::byte{0}; });
}

void simulated_device::upload(void* target, address to, std::span<const std::byte> bytes) {
  maybe_fail();
  const call entered{*this};
  if (target != now && static_cast<stream*>(target)->capture) {
    faults_.emplace_back("an upload was captured, and would read host memory at every replay");
  }
  const auto slab = pinned_.upper_bound(bytes.data());
  if (target != now &&
      (slab == pinned_.begin() || &bytes.back() > &std::prev(slab)->second.back())) {
    faults_.emplace_back("a stream was given pageable memory to upload");
    return;
  }
  // The source is read only when the copy runs.
  perform(target, [this, to, bytes] {
    if (std::byte* first = resolve(to, bytes.size())) std::ranges::copy(bytes, first);
  });
}

void simulated_device::copy(void* target, address to, address from, std::size_t bytes) {
  maybe_fail();
  const call entered{*this};
  perform(target, [=, this] {
    std::byte* first = resolve(to, bytes);
    const std::byte* source = resolve(from, bytes);
    if (first != nullptr && source != nullptr) std::memcpy(first, source, bytes);
  });
}

address simulated_device::allocate(std::size_t bytes) {
  maybe_fail();
  const call entered{*this};
  if (allocated_ + bytes > memory_bytes_) return 0;
  allocated_ += bytes;
  return map(bytes);
}

void simulated_device::free(address start) noexcept {
  const call entered{*this};
  allocated_ -= memory_.extract(start).mapped().size();
}

std::byte* simulated_device::allocate_pinned(std::size_t bytes) {
  maybe_fail();
  const call entered{*this};
  std::vector<std::byte> slab(bytes);
  std::byte* start = slab.data();
  pinned_.emplace(start, std::move(slab));
  return start;
}

void simulated_device::queue_as_one(void* target, const std::function<void(void*)>& describe) {
  stream batch;
  {
    maybe_fail();
    const call entered{*this};
    batch.capture = std::make_shared<graph>();
  }
  describe(&batch);
  maybe_fail();
  const call entered{*this};
  replay(batch.capture, {target});
}

void* simulated_device::last_captured(void* target) {
  const call entered{*this};
  return &static_cast<stream*>(target)->capture->nodes.back();
}

bool simulated_device::capture_before(void* target, const captured_steps& steps,
                                      const std::function<void()>& work) {
  maybe_fail();
  graph& captured = *static_cast<stream*>(target)->capture;
  const auto find = [&](auto from, const void* step) {
    return std::find_if(from, captured.nodes.end(), [&](auto& each) { return &each == step; });
  };
  const auto first = find(captured.nodes.begin(), steps.first);
  if (find(first, captured.last_lock) != captured.nodes.end()) return false;
  work();
  captured.nodes.splice(captured.nodes.end(), captured.nodes, first,
                        std::next(find(first, steps.last)));
  return true;
}

bool simulated_device::capture_takes_events(void* /*target*/) {
  maybe_fail();
  const call entered{*this};
  return random_() % 4 != 0;
}

std::size_t simulated_device::steps_of(const graph& work) { return work.nodes.size(); }

void simulated_device::give_to_graph(void* target, constmem::detail::graph_property property) {
  maybe_fail();
  const call entered{*this};
  ++graph_properties_;
  static_cast<stream*>(target)->capture->properties.push_back(std::move(property));
}

void simulated_device::maybe_fail() {
  if (calls_left_ < 0) return;
  if (calls_left_-- == 0) throw constmem::error{"injected fault", 999};
}

void simulated_device::submit(void* target, std::function<void(queue&)> add) {
  stream& into = *static_cast<stream*>(target);
  if (into.capture) return into.capture->nodes.push_back(std::move(add));
  if (!into.work) {
    faults_.emplace_back("a destroyed stream was used");
    return;
  }
  add(*into.work);
  while (into.work->size() > queue_limit && step()) {
  }
}

void simulated_device::perform(void* target, const std::function<void()>& action) {
  if (target == now) return action();
  submit(target, [action](queue& into) {
    into.emplace_back([action] {
      action();
      return true;
    });
  });
}

bool simulated_device::step() {
  const std::size_t first = random_();
  for (std::size_t offset = 0; offset < queues_.size(); ++offset) {
    queue& work = *queues_[(first + offset) % queues_.size()];
    if (work.empty() || std::ranges::count(held_, &work) > 0 || !work.front()()) continue;
    work.pop_front();
    return true;
  }
  return false;
}

void simulated_device::run_until(const std::function<bool()>& done) {
  while (!done()) {
    if (step()) continue;
    faults_.emplace_back("the host waited for work that cannot run");
    return;
  }
}

std::byte* simulated_device::resolve(address start, std::size_t bytes) {
  if (auto after = memory_.upper_bound(start); after != memory_.begin()) {
    auto& [base, region] = *--after;
    if (start + bytes <= base + region.size()) return region.data() + (start - base);
  }
  faults_.emplace_back("memory was used outside any allocation");
  return nullptr;
}

void simulated_device::verify(const std::vector<expected_read>& reads) {
  for (const auto& [start, bytes] : reads) {
    if (bytes.empty()) continue;
    const std::byte* found = resolve(start, bytes.size());
    if (found != nullptr && std::memcmp(found, bytes.data(), bytes.size()) != 0 &&
        faults_.size() < 8) {
      faults_.emplace_back("a kernel read values that were not its own");
    }
  }
}

}  // namespace simulation
