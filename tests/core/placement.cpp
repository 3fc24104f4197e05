// Choosing among the places that the user has named.

#include <gmock/gmock.h>

#include <cmath>

#include "support/errors.hpp"
#include "support/simulated_launches.hpp"

namespace constmem::detail {
namespace {

using costs = std::map<place, double>;

class placement : public simulated_launches {
 protected:
  void launch_usual() {
    if (is_fresh) values.update(0, {1});
    launch(placed<place::global, place::shared, place::parameter>(values));
  }

  /// Launches until the choice settles, and returns it. `work` scales each launch.
  std::optional<place> settle(const costs& device, int most_launches = 5000) {
    cost_of = [device](const candidate& each) { return device.at(each.places[0]); };
    for (launches = 0; launches < most_launches; ++launches) {
      launch_usual();
      if (launches > 0 && report(is_fresh).settled) return report(is_fresh).chosen;
    }
    return std::nullopt;
  }

  table<int> values{std::vector(256, 0)};
  bool is_fresh = false;
  int launches = 0;
};

TEST_F(placement, settles_soon_on_whichever_place_is_fastest) {
  for (const place best : {place::global, place::shared, place::parameter}) {
    costs device{{place::global, 106}, {place::shared, 106}, {place::parameter, 106}};
    device[best] = 100;
    start_run(identity + 1);
    EXPECT_EQ(settle(device), best);
    EXPECT_LT(launches, 120);
  }
}

TEST_F(placement, counts_the_hosts_time) {
  host = {{place::global, 7}, {place::shared, 7}, {place::parameter, 3}};
  EXPECT_EQ(settle({{place::global, 5}, {place::shared, 5}, {place::parameter, 5.5}}),
            place::parameter);
}

TEST_F(placement, survives_noise_and_launches_of_varying_work) {
  const std::vector<std::function<double()>> kinds{
      [&] { return (1 + 0.1 * uniform()) * (uniform() < 0.1 ? 50 : 1); },
      [&] { return (1 + 0.02 * uniform()) * (clock % 3 == 0 ? 30 : 1); },
      [&] { return std::pow(4.0, uniform()); }};
  int right = 0;
  for (std::size_t run = 0; run < 60; ++run) {
    work = kinds[run % kinds.size()];
    start_run(identity + 1);
    right += static_cast<int>(
        settle({{place::global, 10}, {place::shared, 7}, {place::parameter, 12}}) == place::shared);
  }
  EXPECT_EQ(right, 60);
}

TEST_F(placement, tries_a_disastrous_place_twice_at_most_however_far_the_host_runs_ahead) {
  lag = 500;
  EXPECT_EQ(settle({{place::global, 60}, {place::shared, 50}, {place::parameter, 15'000}}),
            place::shared);
  EXPECT_EQ(runs[place::parameter], 2);
  EXPECT_LT(trials, 100);
}

TEST_F(placement, risks_a_constant_bank_only_once_a_long_kernel_has_paid_for_it) {
  const costs device{{place::global, 2000}, {place::shared, 1000}, {place::parameter, 500}};
  EXPECT_EQ(settle(device, 2000), std::nullopt);
  EXPECT_EQ(runs[place::parameter], 0);
  EXPECT_GT(runs[place::shared], 1950);
  EXPECT_LT(report().timings.at(0).launches + report().timings.at(1).launches, 50);
  EXPECT_EQ(settle(device), place::parameter);
}

TEST_F(placement, makes_no_trial_when_told_not_to) {
  may_time = false;
  settle({{place::global, 9}}, 50);
  EXPECT_EQ(trials, 0);
  EXPECT_EQ(runs[place::global], 50);
}

TEST_F(placement, keeps_classes_apart_in_bounded_memory) {
  EXPECT_EQ(settle({{place::global, 9}, {place::shared, 5}, {place::parameter, 9}}), place::shared);
  is_fresh = true;
  EXPECT_EQ(settle({{place::global, 9}, {place::shared, 9}, {place::parameter, 5}}),
            place::parameter);
  EXPECT_EQ(report(false).chosen, place::shared);
  for (unsigned step = 0; step < 900; ++step) {
    block = 1 + step % 30;
    threads = std::uint64_t{1} << (2 * (step / 30));
    launch_usual();
  }
  EXPECT_EQ(placements().size(), selector::most_classes);
}

TEST_F(placement, leaves_a_winner_that_turns_slow_also_in_a_later_run) {
  const costs uniform_reads{{place::global, 30}, {place::shared, 25}, {place::parameter, 20}};
  const costs random_reads{{place::global, 30}, {place::shared, 25}, {place::parameter, 540}};
  for (const bool in_later_run : {false, true}) {
    start_run(identity + 1);
    EXPECT_EQ(settle(uniform_reads), place::parameter);
    if (in_later_run) start_run(identity);
    settle(random_reads);
    runs.clear();
    for (int round = 0; round < 1000; ++round) launch_usual();
    EXPECT_EQ(report().chosen, place::shared);
    EXPECT_LT(runs[place::parameter], 150);  // About two periods of the watch.
  }
}

TEST_F(placement, runs_a_launch_that_a_place_refuses_in_a_safer_one) {
  int refusals = 0;
  cost_of = [&](const candidate& each) {
    if (each.places[0] == place::shared)
      throw error{"refused for the " + std::to_string(++refusals) + "th time"};
    return 10.0;
  };
  for (int round = 0; round < 500; ++round) launch_usual();
  EXPECT_EQ(runs[place::global] + runs[place::parameter], 500);
  EXPECT_THAT(report().candidates.at(1).outcome, testing::StartsWith("refused"));
  EXPECT_LE(refusals, 6);
}

TEST_F(placement, throws_the_safest_places_error_for_a_launch_that_is_wrong_and_blames_no_place) {
  EXPECT_EQ(settle({{place::global, 9}, {place::shared, 5}, {place::parameter, 7}}), place::shared);
  cost_of = [](const candidate& each) -> double { throw error{name_of(each.places[0])}; };
  for (int round = 0; round < 10; ++round)
    EXPECT_THAT([&] { launch_usual(); }, fails_with("global"));
  EXPECT_EQ(settle({{place::global, 9}, {place::shared, 5}, {place::parameter, 7}}, 2),
            place::shared);
}

TEST_F(placement, counts_the_compiles_of_values_that_keep_changing) {
  cost_of = [](const candidate& each) { return each.places[0] == place::baked ? 5.0 : 10.0; };
  compiler = [&](const candidate&) { host_time += std::chrono::milliseconds{5}; };
  for (int round = 0; round < 300; ++round)
    launch(placed<place::global, place::baked>(table{round}));
  EXPECT_EQ(report(true).chosen, place::global);
  EXPECT_LE(compiles, 2);
  for (int round = 0; round < 300; ++round) launch(placed<place::global, place::baked>(values));
  EXPECT_EQ(report(false).chosen, place::baked);
}

TEST_F(placement, is_pinned_and_logged_as_the_environment_asks) {
  const costs device{{place::global, 9}, {place::shared, 5}, {place::parameter, 7}};
  // The settings are read once, so each needs a process of its own.
  const auto with = [&](const char* name, const char* value, place expected) {
    setenv(name, value, 1);
    cost_of = [&](const candidate& each) { return device.at(each.places[0]); };
    for (int round = 0; round < 500; ++round) launch_usual();
    std::filesystem::remove_all(scratch.path);
    std::_Exit(last.places[0] == expected ? 0 : 1);
  };
  EXPECT_EXIT(with("CONSTMEM_PLACE", "parameter", place::parameter), testing::ExitedWithCode(0),
              "^$");
  EXPECT_EXIT(with("CONSTMEM_LOG", "1", place::shared), testing::ExitedWithCode(0),
              "kernel on device.* chose shared, global 9.. us x.*, shared 5.. us "
              "x.*placed<place::shared>._1.: chosen");
}

TEST_F(placement, is_remembered_by_the_next_run_until_retune) {
  const costs device{{place::global, 9}, {place::shared, 5}, {place::parameter, 7}};
  // In a process of its own, because no choice from the disk is trusted after `retune`.
  const auto two_runs = [&] {
    settle(device);
    start_run(identity);
    trials = 0;
    EXPECT_EQ(settle(device), place::shared);
    EXPECT_EQ(trials, 0);
    const constmem::placement stored = placements().at(0);
    EXPECT_TRUE(stored.settled && stored.remembered && stored.table_bytes == 1024);
    EXPECT_NEAR(stored.timings.at(1).microseconds, 5, 0.1);

    retune();
    EXPECT_TRUE(placements().empty() && disk.entries().empty());
    EXPECT_EQ(settle({{place::global, 1}, {place::shared, 5}, {place::parameter, 7}}),
              place::global);
    std::filesystem::remove_all(scratch.path);
    std::_Exit(HasFailure() ? 1 : 0);
  };
  EXPECT_EXIT(two_runs(), testing::ExitedWithCode(0), "");
}

}  // namespace
}  // namespace constmem::detail
