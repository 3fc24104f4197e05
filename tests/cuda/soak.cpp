// soak [LAUNCHES]: 32 threads launch tables that add up to ten times the arena, mixed with graphs,
// leases and known and tuned launches, four of them in green contexts. Each launch checks its own
// values. Fails on a wrong value or on growing memory.

#include <constmem/cuda/usage.hpp>

#include <malloc.h>

#include <array>
#include <atomic>
#include <barrier>
#include <iostream>
#include <optional>
#include <random>
#include <thread>

#include "cuda/driver_api.hpp"
#include "cuda/gpu_test.hpp"

namespace {

using promises::numbers;

constexpr int thread_count = 32;
constexpr int phases = 5;
constexpr std::size_t tables_per_thread = 8;
constexpr int longest = 960;  // The mean table is then a 256th of ten arenas.

class worker {
 public:
  worker(unsigned seed, promises::tally* counts) : random_{seed}, counts_{counts} {
    for (entry& each : tables_) renew(each);
  }

  /// Two of three launches keep their values and their size, so that their code is built once.
  void launch_one() {
    static const std::array<std::string, 3> compiled_in{"tuned", "known_extents", "baked"};
    if (random_() % 3 == 0) return launch_changing();
    checker::launch(compiled_in[random_() % compiled_in.size()], stream_.get(), steady_, {5, 7},
                    counts_);
  }

  void launch_changing() {
    static const std::array<std::string, 14> forms{
        "constant", "constant", "constant",  "kernel", "kernel", "lambda",       "plain",
        "choice",   "tuned",    "parameter", "shared", "global", "jit_constant", "constant"};
    entry& chosen = tables_[random_() % tables_.size()];
    const auto choice = random_() % 1000;
    if (choice < 200) renew(chosen);
    if (choice == 0) capture();
    if (choice >= 950 && graph_) return graph_->replay(stream_);
    const std::string& form = choice % 50 == 1    ? lease_
                              : choice % 100 == 2 ? bind_
                                                  : forms[random_() % forms.size()];
    try {
      checker::launch(form, stream_.get(), chosen.table, chosen.expected, counts_);
    } catch (const constmem::capacity_error&) {
      ++refusals;  // The other threads' leases and graphs have the room just now.
      checker::launch("plain", stream_.get(), chosen.table, chosen.expected, counts_);
    }
  }

  void finish() const { stream_.finish(); }

  static inline std::atomic<long> refusals{0};

 private:
  struct entry {
    numbers table;
    promises::expectation expected{};
  };

  void renew(entry& each, int most = longest) {
    each.expected = {static_cast<int>(random_() % 1'000'000),
                     1 + static_cast<int>(random_() % static_cast<unsigned>(most))};
    each.table.assign(
        promises::run_of(each.expected.first, static_cast<std::size_t>(each.expected.count)));
  }

  void capture() {
    static const std::array<std::string, 4> forms{"constant", "lease", "global", "bind"};
    entry small;
    renew(small, 32);
    graph_.reset();
    try {
      graph_.emplace(
          stream_,
          [&] {
            checker::launch(forms[random_() % forms.size()], stream_.get(), small.table,
                            small.expected, counts_);
          },
          cudaStreamCaptureModeThreadLocal);
    } catch (const constmem::capacity_error&) {
      ++refusals;
    }
  }

  const std::string lease_ = "lease";
  const std::string bind_ = "bind";
  const numbers steady_{promises::run_of(5, 7)};
  std::minstd_rand random_;
  promises::tally* counts_;
  owned_stream stream_;
  std::array<entry, tables_per_thread> tables_;
  std::optional<captured_graph> graph_;
};

struct memory_use {
  long host_kib;
  long device_kib;

  static memory_use now() {
    std::size_t free = 0;
    std::size_t total = 0;
    must(cudaMemGetInfo(&free, &total));
    const struct mallinfo2 heap = mallinfo2();
    return {static_cast<long>((heap.uordblks + heap.hblkhd) >> 10),
            static_cast<long>((total - free) >> 10)};
  }
};

bool soak(long launches) {
  const device_array<promises::tally> counts{1};
  const long each_phase = (launches - 1) / thread_count / phases + 1;
  std::vector<memory_use> history;
  std::barrier phase_end{thread_count + 1};
  std::vector<std::jthread> threads;
  threads.reserve(thread_count);
  for (unsigned seed = 1; seed <= thread_count; ++seed) {
    threads.emplace_back([&, seed] {
      const auto work = [&] {
        worker own{seed, counts.get()};
        for (int phase = 0; phase < phases; ++phase) {
          for (long step = 0; step < each_phase; ++step) own.launch_one();
          own.finish();
          phase_end.arrive_and_wait();
          phase_end.arrive_and_wait();
        }
      };
      // A green context may be current in only one thread at a time.
      seed % 8 == 0 ? green_context{seed / 8}.run(work) : work();
    });
  }
  for (int phase = 1; phase <= phases; ++phase) {
    phase_end.arrive_and_wait();
    const memory_use& used = history.emplace_back(memory_use::now());
    const constmem::usage_report usage = constmem::usage();
    std::cout << counts.read().front() << " launches; host " << used.host_kib << " KiB, device "
              << used.device_kib << " KiB, " << usage.evictions << " evictions, " << usage.waits
              << " waits, " << worker::refusals << " refusals\n"
              << std::flush;
    phase_end.arrive_and_wait();
  }
  threads.clear();
  constexpr long slack_kib = 32 << 10;
  const bool flat = is_light() || (history.back().host_kib < history[1].host_kib + slack_kib &&
                                   history.back().device_kib < history[1].device_kib + slack_kib);
  return flat && counts.read().front() ==
                     promises::tally{static_cast<unsigned>(each_phase * phases * thread_count), 0};
}

}  // namespace

int main(int argc, char** argv) try {
  if (!has_gpu()) return 77;
  return soak(argc > 1 ? std::stol(argv[1]) : 10'000'000) ? 0 : 1;
} catch (const std::exception& failure) {
  std::cerr << failure.what() << '\n';
  return 1;
}
