// What the selector does for tuned tables, on simulated timings.

#include <gmock/gmock.h>

#include <numeric>

#include "support/simulated_launches.hpp"

namespace constmem::detail {
namespace {

using about = fact::about;
using testing::Contains;
using testing::Field;
using testing::HasSubstr;

struct options {
  int mode;
  unsigned seed;
  constmem::vector<float> weights;
};

class tuning : public simulated_launches {
 protected:
  // Each thing that is compiled in gains a little, and the parameters are the best place.
  tuning() {
    cost_of = [this](const candidate& each) {
      const double by_place = each.places[0] == place::baked       ? 0.5
                              : each.places[0] == place::parameter ? 0.8
                                                                   : 1;
      return scale * by_place * (each.knows(0, about::shape) ? 0.6 : 1) *
             (each.knows(1, about::value) ? 0.9 : 1) * (each.unrolls ? 1 : 1.1);
    };
  }

  template <class Launch>
  void repeat(int times, Launch once) {
    for (int round = 0; round < times; ++round) once(round);
  }

  double scale = 100;
  table<int> taps{std::vector(64, 1)};
};

TEST_F(tuning, starts_plain_and_ends_with_all_that_stays_the_same_compiled_in) {
  launch(tuned(taps), 7, &taps);
  EXPECT_THAT(last.facts, testing::IsEmpty());
  EXPECT_EQ(last.places[0], place::global);
  repeat(2000, [&](int) { launch(tuned(taps), 7, &taps); });
  EXPECT_TRUE(report().settled);
  EXPECT_EQ(report().source, "placed<place::baked>(_1), known(_2), _3");
  EXPECT_THAT(report().candidates, Contains(Field(&placement::candidate::outcome, "not faster")));
  EXPECT_LE(compiles, 6);
}

TEST_F(tuning, compiles_in_only_the_extents_of_values_that_change) {
  const auto once = [&](int round) { launch(tuned(table{round, 2, 3}), round); };
  repeat(2000, once);
  EXPECT_EQ(report().source, "placed<place::parameter>(known_extents(_1)), _2");
  const int settled = compiles;
  repeat(100'000, once);
  EXPECT_EQ(compiles, settled);
}

TEST_F(tuning, keeps_the_members_of_a_record_that_stay_and_not_its_seed) {
  repeat(2000, [&](int round) {
    launch(tuned(record<options>{{3, static_cast<unsigned>(round), {1.0F, 2.0F}}}));
  });
  std::vector<std::uint32_t> offsets;
  for (const fact& each : last.facts_about(0, about::contents)) offsets.push_back(each.offset);
  EXPECT_THAT(offsets, testing::AllOf(Contains(offsetof(options, mode)), testing::Not(Contains(4U)),
                                      Contains(24U)));
  EXPECT_THAT(report().source, HasSubstr("the members at bytes 0-3, 8-31"));
}

TEST_F(tuning, gives_two_tables_each_its_own_place) {
  cost_of = [](const candidate& each) {
    return (each.places[0] == place::parameter ? 40.0 : 70.0) +
           (each.places[1] == place::shared      ? 10
            : each.places[1] == place::parameter ? 300
                                                 : 40);
  };
  repeat(5000, [&](int round) { launch(tuned(table{round}), tuned(table{round, 1})); });
  EXPECT_EQ(
      report().source,
      "placed<place::parameter>(known_extents(_1)), placed<place::shared>(known_extents(_2))");
}

TEST_F(tuning, runs_less_special_code_at_once_when_a_fact_fails_and_takes_it_up_again_if_it_lasts) {
  repeat(2000, [&](int) { launch(tuned(taps), 7); });
  taps.update(0, {5});
  launch(tuned(taps), 7);
  EXPECT_EQ(last.places[0], place::parameter);
  repeat(20'000, [&](int) { launch(tuned(taps), 7); });
  EXPECT_EQ(last.places[0], place::baked);
}

TEST_F(tuning, costs_a_bounded_number_of_compiles_whatever_keeps_changing) {
  scale = 1000;
  repeat(200'000, [&](int round) { launch(tuned(table{round / 700}), round / 1100); });
  EXPECT_LE(compiles, 24);
  start_run(1);
  compiles = trials = 0;
  repeat(5000, [&](int round) {
    launch(tuned(table{std::vector(1 + static_cast<std::size_t>(round), 0)}), 1);
  });
  EXPECT_EQ(compiles, 0);
  EXPECT_LE(trials, 16);
  repeat(100'000, [&](int round) {
    launch(tuned(table{std::vector(1 + static_cast<std::size_t>(round / 200), 0)}), 1);
  });
  EXPECT_LE(compiles, selector::most_builds);
}

TEST_F(tuning, compiles_nothing_for_a_kernel_that_has_hardly_run) {
  scale = 5;
  repeat(1000, [&](int) { launch(tuned(taps), 7); });
  EXPECT_EQ(compiles, 0);
}

TEST_F(tuning, stays_plain_and_says_why_if_nothing_can_be_built) {
  compiler = [](const candidate&) { throw build_error{"no such luck"}; };
  repeat(2000, [&](int) { launch(tuned(taps), 7); });
  EXPECT_EQ(runs[place::global], 2000);
  EXPECT_TRUE(report().settled);
  EXPECT_THAT(report().candidates, Contains(Field(&placement::candidate::outcome, "no such luck")));
}

TEST_F(tuning, never_makes_a_launch_wait_for_a_compile) {
  std::atomic<bool> may_finish{false};
  compiler = [&](const candidate&) { may_finish.wait(false); };
  waits_for_compiles = false;
  while (compiles == 0) launch(tuned(taps), 7);
  repeat(1000, [&](int) { launch(tuned(taps), 7); });
  EXPECT_THAT(last.facts, testing::IsEmpty());
  may_finish = true;
  may_finish.notify_all();
  while (!report().settled) launch(tuned(taps), 7);
  EXPECT_EQ(report().chosen, place::baked);
}

TEST_F(tuning, starts_no_thread_on_a_driver_that_is_not_thread_safe) {
  is_thread_safe = false;
  compiler = [own = std::this_thread::get_id()](const candidate&) {
    EXPECT_EQ(std::this_thread::get_id(), own);
  };
  repeat(2000, [&](int) { launch(tuned(taps), 7); });
  EXPECT_EQ(report().source, "placed<place::baked>(_1), known(_2)");
}

TEST_F(tuning, tune_returns_with_the_choice_made_and_the_next_run_starts_from_it) {
  submit(launch_mode::tune, tuned(taps), 7);
  EXPECT_TRUE(report().settled);
  start_run(identity);
  compiles = 0;
  launch(tuned(taps), 7);
  EXPECT_EQ(last.places[0], place::baked);
  EXPECT_TRUE(report().remembered);
  EXPECT_EQ(compiles, 0);
}

TEST_F(tuning, a_launch_that_was_held_up_runs_nothing_that_other_threads_took_up_meanwhile) {
  repeat(2000, [&](int) { launch(tuned(taps), 7); });
  bool has_interrupted = false;
  compiler = [&](const candidate&) {
    if (std::exchange(has_interrupted, true)) return;
    const described_launch* held_up = current;
    repeat(20'000, [&](int) { submit(launch_mode::launch, tuned(taps), 7); });
    current = held_up;
    throw build_error{"so the launch takes the leader"};
  };
  submit(launch_mode::tune, tuned(taps), 8);
  EXPECT_TRUE(has_interrupted);
  EXPECT_FALSE(last.knows(1, about::value));
}

TEST_F(tuning, tune_does_not_try_a_risk_that_a_long_kernel_cannot_afford) {
  scale = 50'000;
  is_risky = [](const candidate& each) { return each.places[0] == place::parameter; };
  submit(launch_mode::tune, tuned(taps), 7);
  EXPECT_EQ(runs[place::parameter], 0);
  EXPECT_EQ(report().chosen, place::baked);
  EXPECT_LT(trials, 60);
}

TEST_F(tuning, gathers_evidence_across_runs_of_one_long_launch) {
  scale = 2e6;
  std::vector<double> costs;
  for (unsigned seed = 0; seed < 24; ++seed) {
    start_run(0);
    launch(tuned(record<options>{{3, seed, {}}}));
    costs.push_back(last_cost / scale);
  }
  EXPECT_LT(costs[3], 0.7);
  EXPECT_THAT(std::span{costs}.last(4), testing::Each(testing::Lt(0.5)));
  EXPECT_LE(compiles, 5);
}

// `run` checks that all that was compiled in is true of the launch. This checks it without `holds`.
TEST_F(tuning, random_changes_never_run_stale_code_while_compiles_end_at_random) {
  waits_for_compiles = false;
  scale = 3000;
  compiler = [](const candidate& each) {
    std::this_thread::sleep_for(std::chrono::microseconds{each.key().low % 300});
  };
  std::vector<int> values(3, 0);
  int count = 0;
  options given{};
  int special = 0;
  for (int round = 0; round < 60'000; ++round) {
    if (round % 6000 == 0) start_run(round / 12'000);
    const auto pick = [&](unsigned one_in) { return random() % one_in == 0; };
    if (pick(900)) values[random() % values.size()] = static_cast<int>(random() % 3);
    if (pick(1500)) values.resize(1 + random() % 3);
    if (pick(700)) count = static_cast<int>(random() % 3);
    if (pick(1100)) given.mode = static_cast<int>(random() % 2);
    if (pick(1300)) given.weights.resize(random() % 2);
    if (pick(2000)) block = 32U << random() % 2;
    const table current_values{values};
    launch(tuned(current_values), count, record{given});
    special += static_cast<int>(last.is_proposed);
    const auto expect = [&](std::size_t argument, about subject, std::size_t offset,
                            std::uint64_t bits) {
      for (const fact& each : last.facts_about(argument, subject))
        ASSERT_TRUE(each.offset != offset || each.bits == bits);
    };
    expect(0, about::block, 0, block);
    expect(0, about::digest, 0, digest_of(current_values.snapshot()).low);
    expect(0, about::shape, 0, values.size() << 32 | values.size());
    expect(1, about::value, 0, static_cast<unsigned>(count));
    expect(2, about::contents, 0, static_cast<unsigned>(given.mode));
    expect(2, about::contents, 24, given.weights.size());
  }
  EXPECT_GT(special, 1000);
}

}  // namespace
}  // namespace constmem::detail
