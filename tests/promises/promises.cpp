// The promises, tested once for every launch form of every back end.

#include <constmem/placements.hpp>

#include <atomic>
#include <thread>

#include "promises/back_end.hpp"
#include "support/errors.hpp"

namespace promises {
namespace {

class on_device : public testing::Test {
 protected:
  void SetUp() override {
    device = make_back_end();
    if (!device) GTEST_SKIP() << "no device";
    first = device->make_stream();
    second = device->make_stream();
  }

  void TearDown() override {
    if (!device) return;
    EXPECT_EQ(device->take_tally(), (tally{launches, 0}));
  }

  void launch_as(const std::string& form, stream& on, const numbers& table, int start,
                 std::size_t count) {
    on.launch(form, table, {start, static_cast<int>(count)});
    ++launches;
  }

  std::unique_ptr<back_end> device;
  std::unique_ptr<stream> first;
  std::unique_ptr<stream> second;
  std::atomic<unsigned> launches{0};
};

class promise : public on_device, public testing::WithParamInterface<form> {
 protected:
  static const std::string& name() { return GetParam().name; }
  /// Few different values, if each needs a compile.
  static int vary(int value) { return GetParam().bakes ? value % 2 : value; }

  void launch(stream& on, const numbers& table, int start, std::size_t count) {
    launch_as(name(), on, table, start, count);
  }
  void launch_new(stream& on, int start, std::size_t count = 64) {
    launch(on, numbers{run_of(start, count)}, start, count);
  }

  /// A kernel's first launch may wait, and so may a first bake or an OpenCL build.
  void warm_up(std::size_t count = 64) {
    for (int round = 0; round < 8; ++round)
      launch_new(round < 4 ? *first : *second, round % 2, count);
    first->finish();
    second->finish();
    if (name() == "tuned") constmem::retune();  // Or a module would be loaded at some later launch.
  }

  template <class Body>
  void on_threads(int count, Body body) {
    std::vector<std::jthread> threads;
    for (int index = 0; index < count; ++index) {
      device->has_threads ? static_cast<void>(threads.emplace_back(body, index)) : body(index);
    }
  }
};

TEST_P(promise, the_checker_notices_wrong_values) {
  first->launch(name(), numbers{run_of(0, 64)}, {1, 64});
  EXPECT_EQ(device->take_tally(), (tally{1, 1}));
}

TEST_P(promise, a_launch_keeps_its_values_through_changes_and_the_tables_end) {
  warm_up();
  first->pause();
  {
    numbers table{run_of(0, 64)};
    launch(*first, table, 0, 64);
    table.assign(run_of(1, 64));
    launch(*first, table, 1, 64);
    table.update(0, run_of(0, 32));
    table.update(32, run_of(32, 32));
    launch(*first, table, 0, 64);
  }
  launch_new(*first, vary(7));
  EXPECT_TRUE(first->resume());
}

TEST_P(promise, thirty_two_threads_on_one_stream_each_get_their_own_values) {
  on_threads(32, [&](int thread) {
    numbers own;
    for (int round = 0; round < 1000 / device->slowness; ++round) {
      const int start = vary(thread * 1001 + round / 3);
      if (round % 3 == 0) own.assign(run_of(start, 64));
      launch(*first, own, start, 64);
    }
  });
}

TEST_P(promise, one_table_is_changed_and_launched_by_many_threads) {
  numbers shared{run_of(0, 1)};
  on_threads(8, [&](int thread) {
    const std::unique_ptr<stream> own = device->make_stream();
    for (int round = 0; round < 500 / device->slowness; ++round) {
      const int start = vary(thread * 977 + round);
      if (round % 4 == 0) shared.assign(run_of(start, static_cast<std::size_t>(start % 200 + 1)));
      launch(*own, shared, -1, 0);
    }
  });
}

TEST_P(promise, a_stream_does_not_wait_for_another_with_other_values) {
  if (name() == "bind") GTEST_SKIP() << "launches that disagree about a symbol are ordered";
  warm_up();
  first->pause();
  launch_new(*first, 0);
  launch_new(*second, 1);
  second->finish();
  EXPECT_TRUE(first->resume());
}

TEST_P(promise, a_table_whose_upload_is_still_queued_elsewhere_is_right) {
  warm_up();
  const numbers table{run_of(vary(41), 64)};
  first->pause();
  launch(*first, table, vary(41), 64);
  launch(*second, table, vary(41), 64);
  if (name() != "bind") second->finish();
  EXPECT_TRUE(first->resume());
}

TEST_P(promise, a_destroyed_streams_room_is_reused) {
  const std::size_t limit = device->limit_of(name());
  const std::size_t count =
      GetParam().bakes || limit == 0 ? 64 : std::min<std::size_t>(limit / 4, 8000);
  for (int round = 0; round < 1 + 100 / device->slowness; ++round) {
    launch_new(*device->make_stream(), vary(round), count);
  }
}

TEST_P(promise, fresh_values_behind_a_running_kernel_never_stop_the_host) {
  warm_up(4);
  first->pause();
  // The driver itself stops a host that has about a thousand commands waiting.
  for (int round = 0; round < 64 / device->slowness; ++round) launch_new(*first, vary(round), 4);
  EXPECT_TRUE(first->resume());
  const std::size_t warm_bytes = device->usage().device_bytes;
  for (int round = 0; round < 10'000 / device->slowness; ++round)
    launch_new(*first, vary(round), 4);
  first->finish();
  EXPECT_EQ(device->usage().device_bytes, warm_bytes);
}

TEST_P(promise, an_unchanged_table_is_not_uploaded_again) {
  const numbers table{run_of(1, 64)};
  const auto launch_some = [&] {
    for (int round = 0; round < 50; ++round) {
      stream& on = round % 2 == 0 ? *first : *second;
      launch(on, table, 1, 64);
      on.finish();
    }
    return device->usage().uploads;
  };
  if (name() == "tuned") constmem::retune();
  const std::uint64_t after_first = launch_some();
  EXPECT_EQ(launch_some(), after_first);
}

TEST_P(promise, every_size_runs_or_is_refused_with_both_sizes) {
  const std::size_t limit = device->limit_of(name());
  std::vector<std::size_t> counts{0, 1, limit == 0 ? 1U << 20 : limit / sizeof(int)};
  for (const std::size_t edge : {4U, 64U, 256U, 960U, 8176U, 12288U, 16384U, 58112U}) {
    if (GetParam().bakes || (limit != 0 && edge >= counts[2])) break;
    counts.insert(counts.end(), {edge - 1, edge, edge + 1});
  }
  for (const std::size_t count : counts) {
    launch_new(*first, 3, count);
    if (count > 1 && !GetParam().bakes) launch_new(*second, 5, count - 1);
  }
  if (limit == 0) return;
  for (const std::size_t bytes : {limit + 16, std::size_t{4'000'000}}) {
    EXPECT_THAT([&] { launch_new(*first, 0, bytes / sizeof(int)); },
                fails_with<constmem::capacity_error>("do not fit", "of room left"));
  }
  launch_new(*first, 1);
}

TEST_P(promise, a_long_table_is_launched_slice_by_slice) {
  const numbers whole{run_of(0, 100'000)};
  const std::size_t step = GetParam().bakes ? 60'000 : 3001;
  for (std::size_t start = 1; start + 201 <= whole.size(); start += step) {
    launch(*first, whole.subspan(start, 201), static_cast<int>(start), 201);
  }
}

INSTANTIATE_TEST_SUITE_P(, promise, testing::ValuesIn(forms()),
                         [](const auto& each) { return each.param.name; });

using leases = on_device;

TEST_F(leases, usage_follows_them_and_a_refusal_loses_nothing) {
  if (!device->leases_share_room) GTEST_SKIP() << "the limit is for one buffer";
  const std::size_t capacity = device->usage().capacity;
  const std::size_t quarter = capacity / 4;
  std::vector<std::shared_ptr<void>> held;
  for (int index = 0; index < 3; ++index)
    held.push_back(first->lease(numbers{run_of(index, quarter / sizeof(int))}));
  EXPECT_EQ(device->usage().used, 3 * quarter);
  EXPECT_EQ(device->usage().largest_free, quarter);

  const numbers half{run_of(9, 2 * quarter / sizeof(int))};
  EXPECT_THAT(
      [&] { second->lease(half); },
      fails_with<constmem::capacity_error>(std::to_string(2 * quarter), std::to_string(quarter)));
  held[2] = nullptr;
  launch_as("lease", *second, half, 9, half.size());
  held[0] = nullptr;
  held[1] = nullptr;
  EXPECT_EQ(device->usage().used, 0U);
  EXPECT_EQ(device->usage().largest_free, capacity);
}

using large_tables = on_device;

TEST_F(large_tables, one_element_is_updated_without_uploading_the_rest) {
  const std::size_t count = (std::size_t{16} << 20) / static_cast<std::size_t>(device->slowness);
  numbers table{run_of(0, count)};
  table.update(count / 2, {-1});
  first->launch("global", table, {0, static_cast<int>(count)});
  EXPECT_EQ(device->take_tally(), (tally{1, 1}));
  const std::uint64_t before = device->usage().uploaded_bytes;
  table.update(count / 2, {static_cast<int>(count / 2)});
  launch_as("global", *second, table, 0, count);
  EXPECT_EQ(device->usage().uploaded_bytes - before, sizeof(int));
}

TEST_F(large_tables, one_that_a_waiting_launch_holds_is_not_changed_under_it) {
  constexpr std::size_t count = 1 << 18;
  numbers table{run_of(0, count)};
  launch_as("global", *first, table, 0, count);
  first->finish();
  first->pause();
  launch_as("global", *first, table, 0, count);
  table.update(5, {-1});
  second->launch("global", table, {0, count});
  second->finish();
  EXPECT_TRUE(first->resume());
  EXPECT_EQ(device->take_tally(), (tally{launches.exchange(0) + 1, 1}));
}

}  // namespace
}  // namespace promises
