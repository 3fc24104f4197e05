// Fails each driver call, and each host allocation, of one varied program in turn.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cstdlib>
#include <new>

#include "simulation/rig.hpp"
#include "support/public_call.hpp"

namespace {

int allocations_left = -1;

}  // namespace

void* operator new(std::size_t bytes, const std::nothrow_t& /*tag*/) noexcept {
  const bool counts = allocations_left >= 0 && !simulation::simulated_device::is_inside();
  return counts && allocations_left-- == 0 ? nullptr : std::malloc(bytes);
}

void* operator new(std::size_t bytes) {
  if (void* memory = operator new(bytes, std::nothrow)) return memory;
  throw std::bad_alloc{};
}

[[gnu::noinline]] void operator delete(void* memory) noexcept { std::free(memory); }
void operator delete(void* memory, std::size_t /*bytes*/) noexcept { operator delete(memory); }

namespace simulation {
namespace {

/// Each step may be repeated after it has failed.
class program {
 public:
  std::vector<std::function<void()>> steps() {
    return {
        [&] { gpu.launch(first, {{small.snapshot()}, {small.snapshot(), false}}); },
        [&] { gpu.launch(second, {{small.snapshot()}, {medium.snapshot()}}, 1); },
        [&] {
          lease = std::make_unique<held_range>(gpu.state, first, small.subspan(3, 100).snapshot());
        },
        [&] { gpu.read_lease(*lease, first, gpu.modules[1]); },
        [&] { gpu.launch(first, words{pattern(40 << 10, 4)}); },
        [&] { gpu.launch(second, words{pattern(30 << 10, 5)}); },
        [&] { gpu.launch_global(first, large); },
        [&] { large.update(7, {1U, 2U}); },
        [&] { gpu.launch_global(first, large); },
        [&] { gpu.launch(first, {}, 0, {small.snapshot()}); },
        [&] { small.assign(pattern(1024, 6)); },
        [&] { gpu.launch(second, {{small.snapshot()}}, 0, {small.snapshot()}); },
        [&] { capture(); },
        [&] { gpu.device.replay(graph, second); },
        [&] { gpu.launch(first, {}, 0, {words{pattern(512, 7)}.snapshot()}); },
        [&] { gpu.read_lease(*lease, first, gpu.state.add_bank(late_arena, arena_bytes)); },
        [&] { lease->release(&first); },
        [&] { gpu.launch(second, medium); },
    };
  }

  void expect_whole() {
    graph = nullptr;
    gpu.device.settle();
    gpu.launch(first, words{pattern(arena_bytes, 8)});
    lease.reset();
    small = medium = large = {};
    gpu.device.settle();
    EXPECT_THAT(gpu.device.faults(), testing::IsEmpty());
    EXPECT_EQ(gpu.state.usage().used + gpu.state.usage().cached, 0U);
    EXPECT_LE(gpu.state.usage().device_bytes, constmem::detail::global_heap::slab_bytes);
    EXPECT_LE(gpu.device.allocated_bytes() - gpu.state.usage().device_bytes, lock_bytes);
  }

  rig gpu;

 private:
  void capture() {
    const stream_info captured = gpu.device.begin_capture(first);
    try {
      gpu.launch(captured, {{small.snapshot()}, {medium.snapshot(), false}}, 0, {small.snapshot()});
      gpu.read_lease(*lease, captured, gpu.modules[0]);
    } catch (...) {
      gpu.device.end_capture(captured);
      throw;
    }
    graph = gpu.device.end_capture(captured);
  }

  stream_info first = gpu.device.create_stream();
  stream_info second = gpu.device.create_stream();
  address late_arena = gpu.device.map(arena_bytes);
  words small{pattern(1024, 1)};
  words medium{pattern(20 << 10, 2)};
  words large{pattern((2 << 20) + 16, 3)};
  std::unique_ptr<held_range> lease;
  std::shared_ptr<simulated_device::graph> graph;
};

/// Returns how many places the fault could be put in.
template <class Arm, class Disarm>
int fail_each_in_turn(const std::string& cause, Arm arm, Disarm disarm) {
  for (int position = 0;; ++position) {
    SCOPED_TRACE("fault " + std::to_string(position));
    program run;
    const auto steps = run.steps();
    arm(run, position);
    for (const auto& step : steps) {
      try {
        constmem::detail::public_call([&] { step(); });
      } catch (const constmem::error& failure) {
        EXPECT_THAT(failure.what(), testing::HasSubstr(cause));
        step();
      }
    }
    const bool came = disarm(run);
    run.expect_whole();
    if (!came) return position;
  }
}

TEST(faults, after_any_driver_call_fails_the_next_launch_is_right) {
  const auto arm = [](program& run, int position) { run.gpu.device.fail_after(position); };
  const auto disarm = [](program& run) { return run.gpu.device.disarm(); };
  EXPECT_GT(fail_each_in_turn("injected fault", arm, disarm), 80);
}

TEST(faults, after_any_host_allocation_fails_the_next_launch_is_right) {
  const auto arm = [](program&, int position) { allocations_left = position; };
  const auto disarm = [](program&) { return std::exchange(allocations_left, -1) < 0; };
  EXPECT_GT(fail_each_in_turn("out of host memory", arm, disarm), 150);
}

}  // namespace
}  // namespace simulation
