#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <list>

#include "simulation/rig.hpp"

namespace simulation {
namespace {

constexpr std::size_t kib = 1024;
constexpr std::size_t mib = kib * kib;

class residency : public testing::Test, public rig {
 protected:
  void TearDown() override {
    device.hold(first, false);
    device.hold(second, false);
    EXPECT_TRUE(device.settle(&first) && device.settle(&second));
    EXPECT_THAT(device.faults(), testing::IsEmpty());
  }

  stream_info first = device.create_stream();
  stream_info second = device.create_stream();
};

TEST_F(residency, an_unchanged_table_is_uploaded_once_for_each_module) {
  const words table{pattern(kib, 1)};
  for (std::size_t round = 0; round < 20; ++round) {
    launch(round % 2 == 0 ? first : second, {{table.snapshot()}}, round / 10);
    device.settle();
  }
  EXPECT_EQ(state.usage().uploads, 2U);
  EXPECT_EQ(state.usage().cached, kib);
}

TEST_F(residency, no_stream_waits_for_an_upload_behind_another_while_there_is_room) {
  const words table{pattern(kib, 1)};
  device.hold(first);
  launch(first, table);
  launch(second, table);
  EXPECT_TRUE(device.settle(&second));
  EXPECT_EQ(state.usage().waits, 0U);
}

TEST_F(residency, with_no_room_a_stream_waits_for_the_upload_that_it_needs) {
  const words table{pattern(arena_bytes, 1)};
  device.hold(first);
  launch(first, table);
  launch(second, table);
  EXPECT_FALSE(device.settle(&second));
  EXPECT_EQ(state.usage().uploads, 1U);
}

TEST_F(residency, fresh_tables_behind_a_long_kernel_take_one_range_and_no_wait) {
  launch_global(first, words{pattern(16, 0)});
  device.hold(first);
  for (std::uint32_t tag = 1; tag <= 10'000; ++tag) {
    launch(first, {{words{pattern(16, tag)}.snapshot(), tag % 2 == 0}});
  }
  launch(second, words{pattern(arena_bytes - 16, 0)});
  EXPECT_TRUE(device.settle(&second));
  EXPECT_EQ(device.host_waits(), 0U);
  EXPECT_EQ(state.usage().allocations, 1U);
  EXPECT_LE(device.live_events(), 64U);
}

TEST_F(residency, eviction_prefers_finished_work_to_waiting) {
  const words running{pattern(arena_bytes / 2, 1)};
  const words finished{pattern(arena_bytes / 2, 2)};
  device.hold(first);
  launch(first, running);
  launch(second, finished);
  device.settle();
  const stream_info third = device.create_stream();
  launch(third, words{pattern(arena_bytes / 2, 3)});
  EXPECT_TRUE(device.settle(&third));
  EXPECT_EQ(state.usage().evictions, 1U);
}

TEST_F(residency, the_rest_of_an_evicted_table_is_not_overwritten_under_its_reader) {
  const words large{pattern(arena_bytes, 1)};
  device.hold(first);
  launch(first, large);
  launch(first, words{pattern(kib, 2)});
  launch(second, words{pattern(2 * kib, 3)});
  EXPECT_FALSE(device.settle(&second));
}

TEST_F(residency, a_table_in_steady_use_survives_a_stream_of_others) {
  const words hot{pattern(kib, 0)};
  std::list<words> cold;
  for (std::uint32_t tag = 1; tag <= 500; ++tag) {
    launch(first, hot);
    launch(first, cold.emplace_back(pattern(kib, tag)));
  }
  EXPECT_LE(state.usage().uploads, 502U);
}

TEST_F(residency, tables_that_fill_the_arena_fit_wherever_they_lay_before) {
  const words spacer{pattern(10 * kib, 1)};
  const words small{pattern(16 * kib, 2)};
  launch(first, spacer);
  launch(first, small);
  launch(first, {{small.snapshot()}, {words{pattern(32 * kib, 3)}.snapshot()}});
  EXPECT_EQ(state.usage().cached, 16 * kib);
}

TEST_F(residency, a_refusal_gives_both_sizes_and_changes_nothing) {
  held_range lease{state, first, words{pattern(40 * kib, 1)}.snapshot()};
  try {
    launch(second, words{pattern(9 * kib, 2)});
    FAIL();
  } catch (const constmem::capacity_error& refusal) {
    EXPECT_EQ(refusal.requested(), 9 * kib);
    EXPECT_EQ(refusal.available(), 8 * kib);
  }
  launch(second, words{pattern(8 * kib, 3)});
  read_lease(lease, first, modules[1]);
  lease.release(&first);
  EXPECT_EQ(state.usage().largest_free, arena_bytes);
}

TEST_F(residency, a_lease_does_not_split_the_arena) {
  const words cached{pattern(20 * kib, 1)};
  launch(first, cached);
  const held_range lease{state, first, words{pattern(kib, 2)}.snapshot()};
  EXPECT_EQ(state.usage().largest_free, arena_bytes - kib);
  EXPECT_EQ(state.usage().evictions, 0U);
}

TEST_F(residency, a_lease_that_outlives_its_stream_keeps_its_readers_safe) {
  const stream_info brief = device.create_stream();
  const auto read_a_lease = [&](std::uint32_t tag) {
    held_range lease{state, brief, words{pattern(arena_bytes, tag)}.snapshot()};
    read_lease(lease, brief, modules[0]);
    if (tag == 2) device.destroy_stream(brief);
  };
  read_a_lease(1);
  read_a_lease(2);
  EXPECT_EQ(device.host_waits(), 0U);
  EXPECT_EQ(state.usage().used, 0U);
  launch(second, words{pattern(kib, 3)});
  EXPECT_EQ(device.host_waits(), 1U);
}

TEST_F(residency, a_module_loaded_after_a_lease_receives_it) {
  held_range lease{state, first, words{pattern(kib, 1)}.snapshot()};
  read_lease(lease, first, state.add_bank(device.map(2 * kib), 2 * kib));
  EXPECT_EQ(state.usage().capacity, 2 * kib);
  const bank tiny = state.add_bank(device.map(512), 512);
  EXPECT_THROW(lease.view(first), constmem::capacity_error);
  state.remove_bank(tiny.base);
  lease.release(&first);
}

TEST_F(residency, a_smaller_arena_gets_a_copy_within_its_reach) {
  const words spacer{pattern(8 * kib, 1)};
  const words table{pattern(kib, 2)};
  launch(first, spacer);
  launch(first, table);
  modules[1] = state.add_bank(device.map(2 * kib), 2 * kib);
  launch(first, {{table.snapshot()}}, 1);
  EXPECT_THROW(launch(first, {{spacer.snapshot()}}, 1), constmem::capacity_error);
}

TEST_F(residency, a_graph_keeps_its_values_and_gives_its_room_back) {
  words table{pattern(kib, 1)};
  const stream_info capture = device.begin_capture(first);
  launch(capture, {{table.snapshot()}, {table.snapshot(), false}}, 0,
         {table.snapshot(), table.snapshot()});
  auto graph = device.end_capture(capture);
  table.assign(pattern(kib, 2));
  for (std::uint32_t tag = 3; tag < 100; ++tag) {
    launch(second, {{words{pattern(20 * kib, tag)}.snapshot()}}, 0, {table.snapshot()});
    device.replay(graph, tag % 2 == 0 ? first : second);
  }
  EXPECT_EQ(state.usage().used, kib);
  graph = nullptr;
  device.settle();
  EXPECT_EQ(state.usage().used, 0U);
}

TEST_F(residency, each_graph_owns_one_thing_however_many_launches_it_has) {
  const std::array captures{device.begin_capture(first), device.begin_capture(second)};
  for (std::uint32_t tag = 0; tag < 30; ++tag)
    launch(captures[tag % 3 / 2], words{pattern(kib, tag)});
  auto larger = device.end_capture(captures[0]);
  const auto smaller = device.end_capture(captures[1]);
  EXPECT_EQ(device.graph_properties(), 2U);
  EXPECT_EQ(state.usage().used, 30 * kib);
  larger = nullptr;
  EXPECT_EQ(state.usage().used, 10 * kib);
  launch(first, words{pattern(16 * kib, 99)});
  device.replay(smaller, first);
}

TEST_F(residency, launches_that_agree_about_a_symbol_run_together) {
  const words table{pattern(kib, 1)};
  launch(first, {}, 0, {table.snapshot()});
  device.settle();
  device.hold(first);
  launch(first, {}, 0, {table.snapshot()});
  launch(second, {}, 0, {table.snapshot()});
  EXPECT_TRUE(device.settle(&second));
  EXPECT_EQ(state.usage().uploads, 1U);
  launch(second, {}, 0, {words{pattern(kib, 2)}.snapshot()});
  EXPECT_FALSE(device.settle(&second));
}

TEST_F(residency, one_element_of_a_large_table_is_changed_where_it_lies) {
  words table{pattern(64 * mib, 1)};
  launch_global(first, table);
  const std::uint32_t* before = table.values().data();
  table.update(5, {7U});
  table.update(table.size() - 1, {8U});
  launch_global(first, table);
  EXPECT_EQ(table.values().data(), before);
  EXPECT_EQ(state.usage().uploaded_bytes, 64 * mib + 8);
}

TEST_F(residency, a_large_table_that_another_stream_reads_gets_a_new_copy) {
  words table{pattern(4 * mib, 1)};
  device.hold(first);
  launch_global(first, table);
  table.update(0, {7U});
  launch_global(second, table);
  EXPECT_TRUE(device.settle(&second));
  device.hold(first, false);
  device.settle();
  EXPECT_EQ(state.usage().device_bytes, 4 * mib);
  table = {};
  EXPECT_EQ(device.allocated_bytes(), 0U);
}

TEST_F(residency, an_unchanged_table_in_global_memory_seldom_costs_an_event) {
  const words table{pattern(kib, 1)};
  for (int round = 0; round < 2000; ++round) launch_global(first, table);
  EXPECT_LT(device.records(), 200U);
}

TEST_F(residency, a_table_is_not_overwritten_under_a_launch_that_has_no_event_yet) {
  // Whichever launch is the last with an event.
  for (std::uint32_t round = 0; round < 16; ++round) {
    words table{pattern(kib, round)};
    for (std::uint32_t each = 0; each < 100 + round; ++each) launch_global(first, table);
    device.settle();
    device.hold(first);
    launch_global(first, table);
    table.update(0, {7U});
    launch_global(second, table);
    table = {};
    EXPECT_GT(state.usage().device_bytes, 0U);
    launch_global(second, words{pattern(kib, 99)});
    EXPECT_TRUE(device.settle(&second));
    device.hold(first, false);
  }
  EXPECT_EQ(device.host_waits(), 0U);
}

TEST_F(residency, busy_streams_that_end_keep_little_memory_and_make_nobody_wait) {
  for (std::uint32_t round = 0; round < 400; ++round) {
    const stream_info busy = device.create_stream();
    const words small{pattern(16, round)};
    for (int each = 0; each < 70; ++each) launch_global(busy, small);
    const words large{pattern(64 * kib, round)};
    for (int each = 0; each < 2; ++each) launch_global(busy, large);
    device.settle();
    device.destroy_stream(busy);
  }
  EXPECT_EQ(state.usage().device_bytes, constmem::detail::global_heap::slab_bytes);
  EXPECT_EQ(device.host_waits(), 0U);
}

TEST_F(residency, the_next_launch_on_its_stream_fences_a_lease_that_was_not_released) {
  const words table{pattern(kib, 1)};
  for (std::uint32_t round = 0; round < 100; ++round) {
    {
      held_range lease{state, first, words{pattern(arena_bytes, round)}.snapshot()};
      read_lease(lease, first, modules[0]);
    }
    launch_global(first, table);
    launch(second, table);
  }
  EXPECT_EQ(device.host_waits(), 0U);
}

TEST_F(residency, a_launch_that_only_binds_an_unchanged_symbol_costs_one_event) {
  const words table{pattern(kib, 1)};
  launch(first, {}, 0, {table.snapshot()});
  const std::size_t before = device.records();
  launch(first, {}, 0, {table.snapshot()});
  EXPECT_EQ(device.records(), before + 1);
}

TEST_F(residency, launches_in_a_row_of_one_capture_pass_a_symbols_gate_together) {
  const auto steps_with = [&](int launches) {
    const stream_info captured = device.begin_capture(first);
    for (int each = 0; each < launches; ++each)
      launch(captured, {}, 0, {words{pattern(kib, each < 20 ? 1 : 2)}.snapshot()});
    const auto graph = device.end_capture(captured);
    for (const stream_info& each : {first, second}) device.replay(graph, each);
    launch(second, {}, 0, {words{pattern(kib, 3)}.snapshot()});
    return simulated_device::steps_of(*graph);
  };
  // A kernel is two steps here. The others are two copies, the lock's two and the gate's two.
  EXPECT_LE(steps_with(32), 2U * 32 + 6);
  EXPECT_TRUE(device.settle(&second));
}

TEST_F(residency, equal_values_are_not_uploaded_to_a_symbol_again) {
  for (int each = 0; each < 3; ++each) launch(first, {}, 0, {words{pattern(kib, 1)}.snapshot()});
  EXPECT_EQ(state.usage().uploads, 1U);
}

TEST_F(residency, a_symbol_is_bound_as_before_once_the_graph_that_bound_it_is_gone) {
  const words table{pattern(kib, 1)};
  const stream_info captured = device.begin_capture(first);
  launch(captured, {}, 0, {words{pattern(kib, 2)}.snapshot()});
  auto graph = device.end_capture(captured);
  launch(first, {}, 0, {table.snapshot()});
  device.replay(graph, second);
  graph = nullptr;
  device.settle();
  launch(first, {}, 0, {table.snapshot()});
  device.settle();
  device.hold(first);
  launch(first, {}, 0, {table.snapshot()});
  launch(second, {}, 0, {table.snapshot()});
  EXPECT_TRUE(device.settle(&second));
}

TEST_F(residency, a_large_table_that_dies_in_flight_is_freed_by_any_later_launches) {
  const words small{pattern(kib, 1)};
  const std::vector<std::function<void()>> later{[&] { launch_global(second, small); },
                                                 [&] { launch(second, small); },
                                                 [&] { state.collect_if_due(); }};
  for (const auto& each : later) {
    device.hold(first);
    launch_global(first, words{pattern(32 * mib, 2)});
    device.hold(first, false);
    device.settle();
    for (int round = 0; round < 64; ++round) each();
    EXPECT_LT(device.allocated_bytes(), 32 * mib);
  }
}

TEST_F(residency, tables_that_only_graphs_hold_cost_other_launches_no_search) {
  const stream_info captured = device.begin_capture(first);
  for (std::uint32_t tag = 0; tag < 3000; ++tag) {
    const words dropped{pattern(kib, tag)};
    launch_global(captured, dropped);
  }
  auto graph = device.end_capture(captured);
  EXPECT_EQ(state.usage().device_bytes, constmem::detail::global_heap::slab_bytes);
  EXPECT_FALSE(state.has_garbage());
  graph = nullptr;
  launch_global(first, words{pattern(16, 1)});
  EXPECT_TRUE(state.has_garbage());
}

TEST_F(residency, the_rows_of_a_table_are_not_uploaded_again) {
  for (const int columns : {1, 4, 300}) {
    constmem::table<std::uint32_t, 3> cube{pattern(40'000 * static_cast<std::size_t>(columns), 1),
                                           {100, 100, columns}};
    const auto launch_rows = [&] {
      const std::uint64_t before = state.usage().uploads;
      for (std::size_t row = 0; row < 10'000; ++row)
        launch_global(first, decltype(cube){cube}.row(row / 100).row(row % 100));
      return state.usage().uploads - before;
    };
    EXPECT_EQ(launch_rows(), 10'000U);
    EXPECT_EQ(launch_rows(), 0U);
  }
}

TEST_F(residency, pinned_memory_is_reused_while_a_paused_stream_keeps_its_own) {
  device.hold(first);
  launch_global(first, words{pattern(kib, 0)});
  for (std::uint32_t tag = 1; tag < 3000; ++tag) {
    launch_global(second, words{pattern(8 * kib, tag)});
    device.settle();
  }
  EXPECT_EQ(device.pinned_slabs(), 1U);
}

TEST(full_device, cached_tables_give_way_and_a_refusal_loses_nothing) {
  rig gpu{1, 20 * mib};
  const stream_info stream = gpu.device.create_stream();
  std::list<words> tables;
  for (std::uint32_t tag = 0; tag < 6; ++tag)
    gpu.launch_global(stream, tables.emplace_back(pattern(9 * mib, tag)));
  EXPECT_THAT([&] { gpu.launch_global(stream, words{pattern(21 * mib, 9)}); },
              testing::ThrowsMessage<constmem::error>(testing::HasSubstr("out of device memory")));
  gpu.launch_global(stream, tables.front());
  gpu.device.settle();
  EXPECT_THAT(gpu.device.faults(), testing::IsEmpty());
  EXPECT_EQ(gpu.device.kernels_run(), 7U);
}

TEST_F(residency, streams_that_come_and_go_leave_no_events_behind) {
  const words table{pattern(kib, 1)};
  for (int round = 0; round < 5000; ++round) {
    const stream_info brief = device.create_stream();
    launch(brief, table);
    device.settle();
    device.destroy_stream(brief);
  }
  EXPECT_LT(device.live_events(), 200U);
}

}  // namespace
}  // namespace simulation
