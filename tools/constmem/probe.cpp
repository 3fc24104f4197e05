#include "probe.hpp"

#include <constmem/placements.hpp>

#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <numeric>
#include <random>

namespace tool {
namespace {

/// One cycle through all the entries in random order, so that chains never meet.
std::vector<int> random_cycle(std::size_t count) {
  std::vector<int> order(count);
  std::iota(order.begin(), order.end(), 0);
  std::ranges::shuffle(order, std::minstd_rand{static_cast<unsigned>(count)});
  std::vector<int> next(count);
  for (std::size_t at = 0; at < count; ++at)
    next[static_cast<std::size_t>(order[at])] = order[(at + 1) % count];
  return next;
}

int expected_sum(const std::vector<int>& next, int paths) {
  int sum = 0;
  for (std::size_t chain = 0; chain < 4; ++chain) {
    std::size_t at = (static_cast<std::size_t>(31 % paths) * 37 + 5 * chain) % next.size();
    for (int step = 0; step < probe_kernel::reads / 4; ++step)
      at = static_cast<std::size_t>(next[at]);
    sum += static_cast<int>(at);
  }
  return sum;
}

/// The best of three batches of about five milliseconds.
double nanoseconds_each(const std::function<void(int)>& run) {
  const auto time = [&](int times) {
    const auto start = std::chrono::steady_clock::now();
    run(times);
    return std::chrono::duration<double, std::nano>{std::chrono::steady_clock::now() - start}
               .count() /
           times;
  };
  run(1);  // It may build and upload.
  const int times = std::clamp(static_cast<int>(5e6 / time(1)), 1, 200);
  return std::min({time(times), time(times), time(times)});
}

}  // namespace

constmem::place probe_cell::winner() const {
  return std::ranges::max_element(reads_per_nanosecond, {},
                                  [](const auto& each) { return each.second; })
      ->first;
}

probe_result probe(const device& target, const std::function<void(double)>& progress) {
  const std::unique_ptr<probe_kernel> kernel = target.make_kernel();
  probe_result result{target.name + " (" + target.back_end + ")", kernel->places, {}};
  for (const std::size_t bytes : probed_bytes) {
    const std::vector<int> next = random_cycle(bytes / sizeof(int));
    const constmem::table values{next};
    for (const int paths : probed_paths) {
      progress(static_cast<double>(result.cells.size()) /
               (probed_bytes.size() * probed_paths.size()));
      probe_cell& cell = result.cells.emplace_back(probe_cell{bytes, paths, {}});
      for (const constmem::place where : kernel->places) {
        const auto run = [&](int times) {
          if (kernel->run(where, values, paths, times) == expected_sum(next, paths)) return;
          throw constmem::error{
              fmt::format("the probe read wrong values from {} memory", name_of(where))};
        };
        try {
          const double nanoseconds = nanoseconds_each(run);
          cell.reads_per_nanosecond[where] =
              static_cast<double>(kernel->threads) * probe_kernel::reads / nanoseconds;
        } catch (const constmem::capacity_error&) {  // NOLINT(bugprone-empty-catch): an empty cell.
        }
      }
    }
  }
  progress(1);
  return result;
}

std::string size_text(std::size_t bytes) {
  if (bytes > 0 && bytes % (1 << 20) == 0) return fmt::format("{} MiB", bytes >> 20);
  return bytes > 0 && bytes % 1024 == 0 ? fmt::format("{} KiB", bytes >> 10)
                                        : fmt::format("{} B", bytes);
}

}  // namespace tool
