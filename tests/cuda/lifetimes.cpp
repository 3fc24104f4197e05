#include <constmem/cuda/detail/lease_state.hpp>

#include <cuda.h>
#include <sys/wait.h>
#include <unistd.h>

#include <thread>

#include "cuda/driver_api.hpp"
#include "cuda/fixture.hpp"

namespace {

using constmem::detail::lease_state;
using promises::numbers;
using promises::run_of;
using promises::tally;
using lifetimes = gpu_test;

void expect_right_in_every_form(const numbers& table) {
  const device_array<tally> counts{1};
  const owned_stream stream;
  const promises::expectation expected{table.values()[0], static_cast<int>(table.size())};
  for (const promises::form& each : promises::forms())
    checker::launch(each.name, stream.get(), table, expected, counts.get());
  EXPECT_EQ(counts.read().front(), (tally{static_cast<unsigned>(promises::forms().size()), 0}));
}

std::size_t free_device_bytes() {
  std::size_t free = 0;
  std::size_t total = 0;
  must(cudaMemGetInfo(&free, &total));
  return free;
}

TEST_F(lifetimes, a_table_and_a_lease_cross_contexts_and_leave_the_callers_current) {
  numbers table{run_of(0, 64)};
  expect_right_in_every_form(table);
  CUcontext primary = current_context();
  for (int round = 0; round < 2; ++round) {
    lease_state held{table.snapshot(), cudaStreamLegacy, false};
    const second_context second;
    expect_right_in_every_form(table);
    EXPECT_EQ(constmem::usage().used, 0U);
    EXPECT_EQ(held.view().size, 64);
    held.release();
    EXPECT_EQ(current_context(), second.handle);
    table.assign(run_of(1, 64));
  }
  EXPECT_EQ(current_context(), primary);
  EXPECT_EQ(constmem::usage().used, 0U);
  expect_right_in_every_form(table);
}

TEST_F(lifetimes, after_a_reset_tables_are_uploaded_again_and_old_leases_throw) {
  const numbers table{run_of(0, 64)};
  const numbers large{run_of(0, 64 << 20)};
  std::size_t free_before = 0;
  for (int round = 0; round < 2; ++round) {
    expect_right_in_every_form(table);
    if (round == 0) free_before = free_device_bytes();
    EXPECT_GT(free_device_bytes() + (128 << 20), free_before);
    lease_state held{table.snapshot(), cudaStreamLegacy, false};
    static_cast<void>(held.view());
    {
      const device_array<tally> counts{1};
      checker::launch("global", nullptr, large, {0, 64 << 20}, counts.get());
      EXPECT_EQ(counts.read().front(), (tally{1, 0}));
    }
    must(cudaDeviceReset());
    EXPECT_THAT([&] { return held.view(); }, fails_with("reset"));
    EXPECT_EQ(constmem::usage().uploads, 0U);
    EXPECT_THAT([&] { return held.view(); }, fails_with("reset"));
  }
}

TEST_F(lifetimes, contexts_that_are_destroyed_keep_no_large_table) {
  const numbers large{run_of(0, 64 << 20)};
  const std::size_t free_before = free_device_bytes();
  for (int round = 0; round < 3; ++round) {
    const second_context passing;
    const device_array<tally> counts{1};
    checker::launch("plain", nullptr, large, {0, 64 << 20}, counts.get());
    EXPECT_EQ(counts.read().front(), (tally{1, 0}));
  }
  EXPECT_GT(free_device_bytes() + (128 << 20), free_before);
}

TEST_F(lifetimes, a_new_thread_needs_no_runtime_call_first) {
  const device_array<tally> counts{1};
  std::jthread{[&] {
    checker::launch("constant", cudaStreamPerThread, numbers{1}, {1, 1}, counts.get());
  }}.join();
  EXPECT_EQ(counts.read().front(), (tally{1, 0}));
}

TEST_F(lifetimes, a_lease_on_a_per_thread_stream_may_end_on_another_thread) {
  std::optional<lease_state> held;
  std::jthread{[&] {
    static_cast<void>(held.emplace(numbers{1}.snapshot(), cudaStreamPerThread, false).view());
  }}.join();
  EXPECT_THAT([&] { return held.value().view(); }, fails_with("another thread"));
  held.reset();
  EXPECT_EQ(constmem::usage().used, 0U);
}

TEST_F(lifetimes, a_forked_child_can_drop_tables_but_not_launch) {
  numbers table{run_of(0, 64)};
  expect_right_in_every_form(table);
  lease_state held{table.snapshot(), cudaStreamLegacy, false};
  const pid_t child = fork();
  if (child == 0) {
    held.release();
    table = {};
    _exit(testing::Value([] { return constmem::usage(); }, fails_with("after fork")) ? 0 : 1);
  }
  int status = -1;
  waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
  expect_right_in_every_form(table);
}

}  // namespace
