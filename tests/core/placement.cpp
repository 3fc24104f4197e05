#include <gtest/gtest.h>

#include <cmath>
#include <functional>
#include <map>

#include "support/scratch_directory.hpp"
#include "tuning/selector.hpp"

namespace constmem::detail {
namespace {

constexpr place_set automatic = set_of<place::global, place::shared, place::parameter>;
constexpr launch_class usual{automatic, 1024, 1 << 20, false};

using costs = std::map<place, double>;

/// A launch that finishes once the test's clock has passed it.
class late_stopwatch final : public stopwatch {
 public:
  late_stopwatch(const int& clock, int ready_at, double cost)
      : clock_{clock}, ready_at_{ready_at}, cost_{cost} {}
  std::optional<double> microseconds() noexcept override {
    return clock_ >= ready_at_ ? std::optional{cost_} : std::nullopt;
  }

 private:
  const int& clock_;
  int ready_at_;
  double cost_;
};

class placement : public testing::Test {
 protected:
  tuner make_tuner(int identity = 0) {
    return tuner{{"kernel", "device", digest{}.with(identity), set_of<place::parameter>}, disk};
  }

  /// Launches until the choice settles, and returns it. `work` scales each launch.
  std::optional<place> settle(tuner& tuned, const costs& device, int most_launches = 5000) {
    for (launches = 0; launches < most_launches; ++launches, ++clock) {
      if (const std::optional<place> chosen = tuned.settled(kind)) return chosen;
      tuner::decision decided = tuned.choose(kind, true);
      const double cost = device.at(decided.where) * work();
      ++runs[decided.where];
      if (!decided.is_trial()) continue;
      ++trials;
      decided.submit(host[decided.where],
                     [&] { return std::make_unique<late_stopwatch>(clock, clock + lag, cost); });
    }
    return std::nullopt;
  }

  double uniform() { return std::uniform_real_distribution{}(random); }

  scratch_directory scratch;
  disk_cache disk{scratch.path, 1 << 24};
  std::mt19937 random{1};  // NOLINT(bugprone-random-generator-seed)
  launch_class kind = usual;
  std::function<double()> work = [&] { return 1 + 0.01 * uniform(); };
  costs host;
  int lag = 1;
  int clock = 0;
  int launches = 0;
  int trials = 0;
  std::map<place, int> runs;
};

TEST_F(placement, settles_soon_on_whichever_place_is_fastest) {
  for (int identity = 0; const place best : {place::global, place::shared, place::parameter}) {
    costs device{{place::global, 106}, {place::shared, 106}, {place::parameter, 106}};
    device[best] = 100;
    tuner tuned = make_tuner(++identity);
    EXPECT_EQ(settle(tuned, device), best);
    EXPECT_LT(launches, 120);
  }
}

TEST_F(placement, counts_the_hosts_time) {
  host = {{place::global, 7}, {place::shared, 7}, {place::parameter, 3}};
  tuner tuned = make_tuner();
  EXPECT_EQ(settle(tuned, {{place::global, 5}, {place::shared, 5}, {place::parameter, 5.5}}),
            place::parameter);
}

TEST_F(placement, survives_noise_and_launches_of_varying_work) {
  const std::vector<std::function<double()>> kinds{
      [&] { return (1 + 0.1 * uniform()) * (uniform() < 0.1 ? 50 : 1); },
      [&] { return (1 + 0.02 * uniform()) * (clock % 3 == 0 ? 30 : 1); },
      [&] { return std::pow(4.0, uniform()); }};
  int right = 0;
  for (int identity = 0; identity < 60; ++identity) {
    work = kinds[static_cast<std::size_t>(identity) % kinds.size()];
    tuner tuned = make_tuner(identity);
    right += static_cast<int>(
        settle(tuned, {{place::global, 10}, {place::shared, 7}, {place::parameter, 12}}) ==
        place::shared);
  }
  EXPECT_EQ(right, 60);
}

TEST_F(placement, tries_a_disastrous_place_twice_at_most_however_far_the_host_runs_ahead) {
  lag = 500;
  tuner tuned = make_tuner();
  EXPECT_EQ(settle(tuned, {{place::global, 60}, {place::shared, 50}, {place::parameter, 15'000}}),
            place::shared);
  EXPECT_EQ(runs[place::parameter], 2);
  EXPECT_LT(trials, 100);
}

TEST_F(placement, risks_a_constant_bank_only_once_a_long_kernel_has_paid_for_it) {
  const costs device{{place::global, 2000}, {place::shared, 1000}, {place::parameter, 500}};
  tuner tuned = make_tuner();
  EXPECT_EQ(settle(tuned, device, 2000), std::nullopt);
  EXPECT_EQ(runs[place::parameter], 0);
  EXPECT_GT(runs[place::shared], 1950);
  EXPECT_LT(trials, 50);
  EXPECT_EQ(settle(tuned, device), place::parameter);
}

TEST_F(placement, makes_no_trial_when_told_not_to) {
  tuner tuned = make_tuner();
  const tuner::decision decided = tuned.choose(usual, false);
  EXPECT_FALSE(decided.is_trial());
  EXPECT_EQ(decided.where, place::global);
}

TEST_F(placement, keeps_classes_apart_in_bounded_memory) {
  tuner tuned = make_tuner();
  EXPECT_EQ(settle(tuned, {{place::global, 9}, {place::shared, 5}, {place::parameter, 9}}),
            place::shared);
  kind.fresh = true;
  EXPECT_EQ(settle(tuned, {{place::global, 9}, {place::shared, 9}, {place::parameter, 5}}),
            place::parameter);
  EXPECT_EQ(tuned.settled(usual), place::shared);
  for (unsigned step = 0; step < 900; ++step) {
    tuned.choose(
        {automatic, std::size_t{1} << (step % 30), std::uint64_t{1} << (2 * (step / 30)), false},
        false);
  }
  EXPECT_EQ(placements().size(), tuner::most_classes);
}

TEST_F(placement, is_pinned_and_logged_as_the_environment_asks) {
  const costs device{{place::global, 9}, {place::shared, 5}, {place::parameter, 7}};
  // The settings are read once, so each needs a process of its own.
  const auto with = [&](const char* name, const char* value, place expected) {
    setenv(name, value, 1);
    tuner tuned = make_tuner();
    settle(tuned, device, 500);
    const bool right = tuned.choose(usual, true).where == expected;
    std::filesystem::remove_all(scratch.path);
    std::_Exit(right ? 0 : 1);
  };
  EXPECT_EXIT(with("CONSTMEM_PLACE", "parameter", place::parameter), testing::ExitedWithCode(0),
              "^$");
  EXPECT_EXIT(with("CONSTMEM_LOG", "1", place::shared), testing::ExitedWithCode(0),
              "kernel on device.* chose shared, global 9.. us x.*, shared 5.. us x");
}

// Last, because no choice from the disk is trusted after `retune`.
TEST_F(placement, is_remembered_by_the_next_run_until_retune) {
  const costs device{{place::global, 9}, {place::shared, 5}, {place::parameter, 7}};
  {
    tuner first_run = make_tuner();
    settle(first_run, device);
  }
  trials = 0;
  tuner second_run = make_tuner();
  EXPECT_EQ(settle(second_run, device), place::shared);
  EXPECT_EQ(trials, 0);
  const constmem::placement report = placements().at(0);
  EXPECT_TRUE(report.settled && report.remembered && report.table_bytes == 1024);
  EXPECT_NEAR(report.timings.at(1).microseconds, 5, 0.1);

  retune();
  EXPECT_TRUE(placements().empty() && disk.entries().empty());
  EXPECT_EQ(settle(second_run, {{place::global, 1}, {place::shared, 5}, {place::parameter, 7}}),
            place::global);
}

}  // namespace
}  // namespace constmem::detail
