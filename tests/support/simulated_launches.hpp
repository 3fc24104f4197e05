#pragma once

// A back end for the selector that runs nothing, and takes its timings from a function.

#include <constmem/error.hpp>
#include <constmem/table.hpp>

#include <gtest/gtest.h>

#include <atomic>
#include <functional>
#include <map>
#include <random>
#include <thread>

#include "support/scratch_directory.hpp"
#include "tuning/selector.hpp"

namespace constmem::detail {

class simulated_launches : public testing::Test, public launcher {
 protected:
  struct code final : kernel_code {
    code(simulated_launches& test, candidate wanted) : owner{test}, what{std::move(wanted)} {}

    bool fetch() override { return owner.on_disk(what, false); }
    void compile() override {
      ++owner.compiles;
      owner.compiler(what);
      owner.on_disk(what, true);
    }
    void load() override { is_risky = owner.is_risky(what); }

    simulated_launches& owner;
    candidate what;
  };

  /// A launch that finishes once the test's clock has passed it.
  struct late_stopwatch final : stopwatch {
    late_stopwatch(const int& now, int ready, double taken)
        : clock{now}, ready_at{ready}, cost{taken} {}
    std::optional<double> microseconds() noexcept override {
      return clock >= ready_at ? std::optional{cost} : std::nullopt;
    }

    const int& clock;
    int ready_at;
    double cost;
  };

  ~simulated_launches() override {
    chooser = nullptr;
    while (codes_alive()) std::this_thread::yield();
  }

  /// The next launch is the first of another run of the program.
  void start_run(int new_identity) {
    clock += lag;
    chooser = nullptr;
    identity = new_identity;
  }

  template <class... Arguments>
  void submit(launch_mode mode, const Arguments&... arguments) {
    argument_list<sizeof...(Arguments), sizeof...(Arguments)> list;
    const auto add = [&]<class Argument>(const Argument& each) {
      if constexpr (is_table<Argument>) {
        list.add_table(type_of<Argument>(), each);
      } else {
        list.add(type_of<Argument>(), &value_of(each),
                 sizeof value_of(each));  // NOLINT(bugprone-sizeof-expression)
      }
    };
    (add(arguments), ...);
    described_launch described{list.describe(mode)};
    described.block = {block, 1, 1};
    described.threads = threads;
    if (!chooser) {
      chooser =
          std::make_unique<selector>(selector::subject{"kernel", "device", digest{}.with(identity),
                                                       ~0U, set_of<place::parameter>},
                                     described, disk);
    }
    current = &described;
    chooser->launch(*this, described);
    ++clock;
  }

  template <class... Arguments>
  void launch(const Arguments&... arguments) {
    submit(launch_mode::launch, arguments...);
    // Compiles take no time on the test's clock, unless the test wants them to race with launches.
    if (waits_for_compiles) await_compiles();
  }

  /// Of the class that was launched most.
  [[nodiscard]] constmem::placement report(bool fresh = false) const {
    std::vector<constmem::placement> all;
    chooser->report(all);
    const auto found = std::ranges::find(all, fresh, &constmem::placement::fresh);
    return found == all.end() ? all.at(0) : *found;
  }

  double uniform() { return std::uniform_real_distribution{}(random); }

  std::shared_ptr<kernel_code> get(const candidate& wanted) override {
    auto made = std::make_shared<code>(*this, wanted);
    if (!wanted.facts.empty() && !made->fetch()) made->compile();
    return made;
  }

  std::shared_ptr<kernel_code> start(const candidate& wanted) override {
    auto made = std::make_shared<code>(*this, wanted);
    made->compiles_in_background = is_thread_safe;
    started_.push_back(made);
    return made;
  }

  void run(kernel_code& built) override {
    last = static_cast<code&>(built).what;
    for (const fact& each : last.facts) EXPECT_TRUE(each.holds(*current)) << "stale code ran";
    last_cost = cost_of(last) * work();
    ++runs[last.places[0]];
  }

  bool can_time() override { return may_time; }

  std::unique_ptr<stopwatch> run_timed(kernel_code& built, bool /*may_be_last*/) override {
    run(built);
    ++trials;
    auto timer = std::make_unique<late_stopwatch>(clock, clock + lag, last_cost);
    timer->host_microseconds = host[last.places[0]];
    return timer;
  }

  void finish() override { clock += lag; }

  // On the real one, a thread that was preempted would seem to have compiled.
  [[nodiscard]] std::chrono::steady_clock::time_point now() const override { return host_time; }

  scratch_directory scratch;
  disk_cache disk{scratch.path, 1 << 24};
  std::mt19937 random{1};  // NOLINT(bugprone-random-generator-seed)
  int identity = 0;
  std::uint64_t block = 256;
  std::uint64_t threads = 1 << 20;
  int lag = 1;
  bool may_time = true;
  bool is_thread_safe = true;
  bool waits_for_compiles = true;
  std::map<place, double> host;
  std::function<double(const candidate&)> cost_of;
  std::function<double()> work = [this] { return 1 + 0.01 * uniform(); };
  std::function<void(const candidate&)> compiler = [](const candidate&) {};
  std::function<bool(const candidate&)> is_risky = [](const candidate&) { return false; };

  int clock = 0;
  std::chrono::steady_clock::time_point host_time;
  int trials = 0;
  std::atomic<int> compiles{0};
  std::map<place, int> runs;
  const described_launch* current = nullptr;
  candidate last;
  double last_cost = 0;
  std::unique_ptr<selector> chooser;

 private:
  bool on_disk(const candidate& wanted, bool store) {
    if (store) disk.store(wanted.key(), "code");
    return disk.load(wanted.key()).has_value();
  }

  /// The compiler thread takes its jobs in order, so the end of an empty one shows that it is idle.
  void await_compiles() {
    if (std::exchange(seen_started_, started_.size()) == started_.size()) return;
    const auto marker = std::make_shared<compile_job>();
    marker->code = std::make_shared<kernel_code>();
    compile_in_background(marker);
    while (!marker->is_done) std::this_thread::yield();
  }

  [[nodiscard]] bool codes_alive() const {
    return std::ranges::any_of(started_, [](const auto& each) { return !each.expired(); });
  }

  std::vector<std::weak_ptr<code>> started_;
  std::size_t seen_started_ = 0;
};

}  // namespace constmem::detail
