#include <chrono>
#include <thread>

#include "cuda/fixture.hpp"

namespace {

using promises::numbers;
using promises::run_of;

constexpr int slow = 200'000;  // Cycles; long enough for launches on two streams to overlap.

/// The driver reports a graph's end a little late.
std::size_t bytes_held_in_the_end() {
  must(cudaDeviceSynchronize());
  for (int attempt = 0; attempt < 200 && constmem::usage().used > 0; ++attempt) {
    std::this_thread::sleep_for(std::chrono::milliseconds{10});
  }
  return constmem::usage().used;
}

class graph : public checked_gpu_test, public testing::WithParamInterface<promises::form> {
 protected:
  static const std::string& form() { return GetParam().name; }
  static int vary(int value) { return GetParam().bakes ? value % 2 : value; }
  static int rounds(int full) { return is_light() ? 1 + full / 100 : full; }

  void record(const owned_stream& stream, const numbers& table, int first, int spin = 0) {
    checker::launch(form(), stream.get(), table, {first, static_cast<int>(table.size())}, counts(),
                    spin);
  }
  void replay(const captured_graph& work, const owned_stream& stream, unsigned kernels = 1) {
    work.replay(stream);
    launches += kernels;
  }
};

TEST_P(graph, keeps_its_values_whatever_happens_to_the_table_and_the_arena) {
  const owned_stream first;
  const owned_stream second;
  auto table = std::make_unique<numbers>(run_of(0, 200));
  checker::launch(form(), first.get(), *table, {0, 200}, count_one());
  const captured_graph one{first, [&] { record(first, *table, 0, slow); }};
  const captured_graph twin{first, [&] { record(first, *table, 0, slow); }};
  table->assign(run_of(1, 200));
  const captured_graph other{first, [&] { record(first, *table, 1, slow); }};
  table = nullptr;
  for (int round = 0; round < rounds(1000); ++round) {
    check("constant", second, round, 3000);
    check(form(), second, vary(round), 200);
    if (round % 10 != 0) continue;
    replay(one, first);
    replay(round % 20 == 0 ? twin : other, second);
  }
}

TEST_P(graph, holds_several_values_of_one_table_on_forked_streams) {
  const owned_stream main;
  const owned_stream branch;
  cudaEvent_t event = nullptr;
  must(cudaEventCreateWithFlags(&event, cudaEventDisableTiming));
  const auto order = [&](const owned_stream& before, const owned_stream& after) {
    must(cudaEventRecord(event, before.get()));
    must(cudaStreamWaitEvent(after.get(), event));
  };
  const captured_graph work{main, [&] {
                              numbers table;
                              order(main, branch);
                              for (int step = 0; step < 6; ++step) {
                                table.assign(run_of(vary(step), 200));
                                record(step % 2 == 0 ? main : branch, table, vary(step), slow);
                              }
                              order(branch, main);
                            }};
  for (int round = 0; round < 5; ++round) replay(work, main, 6);
  must(cudaEventDestroy(event));
}

TEST_P(graph, is_captured_in_global_mode_while_another_thread_launches) {
  std::atomic<bool> capturing{true};
  const owned_stream own;
  const owned_stream others;
  const std::jthread launcher{[&] {
    for (int round = 0; capturing || round < 20; ++round) {
      check(form(), others, vary(round), 200);
      check(round % 16 == 0 ? "global" : "constant", others, round,
            round % 16 == 0 ? 600'000 : 5000);
      static_cast<void>(constmem::usage());
    }
  }};
  const std::unique_ptr<std::atomic<bool>, void (*)(std::atomic<bool>*)> stop{
      &capturing, [](auto* flag) { *flag = false; }};
  for (int round = 0; round < rounds(100); ++round) {
    const captured_graph work{own, [&] {
                                record(own, numbers{run_of(vary(round), 200)}, vary(round));
                                std::this_thread::sleep_for(std::chrono::microseconds{300});
                              }};
    replay(work, own);
    own.finish();
  }
}

TEST_P(graph, replays_from_many_threads_beside_plain_launches) {
  std::vector<std::jthread> threads;
  for (int thread = 0; thread < (form() == "bind" ? 24 : 4); ++thread) {
    threads.emplace_back([&, thread] {
      const owned_stream stream;
      const captured_graph work{
          stream, [&] { record(stream, numbers{run_of(vary(thread), 200)}, vary(thread), 20'000); },
          cudaStreamCaptureModeThreadLocal};
      for (int round = 0; round < rounds(1000); ++round) {
        thread % 3 == 0 ? check(form(), stream, vary(round), 200, 20'000) : replay(work, stream);
      }
    });
  }
}

TEST_P(graph, gives_all_its_room_back) {
  const owned_stream stream;
  for (int round = 0; round < rounds(form() == "constant" ? 10'000 : 300); ++round) {
    const captured_graph work{
        stream, [&] { record(stream, numbers{run_of(vary(round), 200)}, vary(round)); }};
    if (round % 3 == 0) replay(work, stream);
    if (round % 30 == 0) stream.finish();
  }
  EXPECT_EQ(bytes_held_in_the_end(), 0U);
  EXPECT_LE(constmem::usage().device_bytes, std::size_t{16} << 20);
}

INSTANTIATE_TEST_SUITE_P(, graph, testing::ValuesIn(promises::forms()),
                         [](const auto& each) { return each.param.name; });

using graphs = checked_gpu_test;

TEST_F(graphs, that_fill_the_arena_leave_a_clear_error_and_other_places) {
  ASSERT_EQ(bytes_held_in_the_end(), 0U);
  const owned_stream stream;
  const int count = static_cast<int>(constmem::usage().capacity / sizeof(int));
  std::optional<captured_graph> work{std::in_place, stream,
                                     [&] { check("constant", stream, 0, count); }};
  work->replay(stream);
  EXPECT_THAT([&] { check("constant", stream, 1, 4); },
              fails_with<constmem::capacity_error>("16 bytes", " 0 bytes"));
  --launches;
  for (int round = 0; round < 20; ++round) {
    check("lambda", stream, round, 4);
    stream.finish();
  }
  work.reset();
  check("constant", stream, 1, 4);
}

}  // namespace
