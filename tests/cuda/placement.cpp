#include <constmem/placements.hpp>

#include <algorithm>

#include "cuda/fixture.hpp"

namespace {

using promises::numbers;
using promises::run_of;

class choice : public checked_gpu_test {
 protected:
  void SetUp() override {
    checked_gpu_test::SetUp();
    constmem::retune();
  }

  static int timed_launches() {
    int total = 0;
    for (const constmem::placement& each : constmem::placements()) {
      for (const constmem::placement::timing& timing : each.timings) total += timing.launches;
    }
    return total;
  }
};

TEST_F(choice, times_each_candidate_then_settles_and_stops) {
  const owned_stream stream;
  const numbers table{run_of(0, 64)};
  const auto launch_many = [&](const char* form) {
    for (int round = 0; round < 600; ++round) {
      checker::launch(form, stream.get(), table, {0, 64}, count_one());
      if (round % 2 == 0) stream.finish();
    }
    return timed_launches();
  };
  const int timed = launch_many("choice");
  EXPECT_EQ(launch_many("choice"), timed);
  const std::vector<constmem::placement> all = constmem::placements();
  const auto steady = std::ranges::find(all, false, &constmem::placement::fresh);
  ASSERT_NE(steady, all.end());
  EXPECT_TRUE(steady->settled);
  EXPECT_EQ(steady->timings.size(), 3U);
  EXPECT_THAT(steady->kernel, testing::StartsWith("checker::of_span"));
  EXPECT_GT(launch_many("jit_choice"), timed);
}

TEST_F(choice, makes_no_trial_under_capture) {
  const owned_stream stream;
  const captured_graph work{stream, [&] {
                              for (int round = 0; round < 50; ++round)
                                check("choice", stream, round, 64);
                            }};
  work.replay(stream);
  stream.finish();
  check("choice", stream, 0, 64);
  EXPECT_EQ(timed_launches(), 0);
}

}  // namespace
