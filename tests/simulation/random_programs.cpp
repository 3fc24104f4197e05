// Seeded random programs against a model of promise 1: each kernel reads what its tables held when
// it was launched.

#include <gtest/gtest.h>

#include <cstdlib>
#include <list>
#include <thread>

#include "simulation/rig.hpp"

namespace simulation {
namespace {

constexpr std::size_t shared_table_count = 12;

struct world {
  explicit world(unsigned seed) : gpus{rig{seed}, rig{seed + 1}} {
    for (std::size_t index = 0; index < gpus.size(); ++index) {
      common_streams[index] = gpus[index].device.create_stream();
    }
  }

  std::array<rig, 2> gpus;
  std::array<stream_info, 2> common_streams;
  std::array<words, shared_table_count> tables;
};

/// One host thread, on one device. Its tables are shared with the threads of both.
class actor {
 public:
  actor(world& all, unsigned seed)
      : all_{all}, gpu_{all.gpus[seed % 2]}, common_{all.common_streams[seed % 2]}, random_{seed} {
    for (stream_info& each : streams_) each = gpu_.device.create_stream();
  }

  void step() {
    const std::size_t choice = below(100);
    try {
      if (choice < 50) {
        launch(any_stream());
      } else if (choice < 75) {
        change_a_table();
      } else if (choice < 88) {
        use_leases();
      } else if (choice < 98) {
        use_graphs();
      } else {
        replace_a_stream();
      }
    } catch (const constmem::capacity_error& refusal) {
      EXPECT_GT(refusal.requested(), 0U);
      if (!leases_.empty()) end_lease();
    }
  }

  void finish() {
    while (!leases_.empty()) end_lease();
    graphs_ = {};
  }

 private:
  struct lease {
    lease(rig& gpu, const stream_info& on, table_values values)
        : stream{on}, range{gpu.state, on, std::move(values)} {}
    stream_info stream;
    held_range range;
  };

  std::size_t below(std::size_t limit) { return random_() % limit; }
  const stream_info& any_stream() {
    return below(8) == 0 ? common_ : streams_[below(streams_.size())];
  }

  std::vector<std::uint32_t> random_values(std::size_t most_bytes) {
    return pattern(below(most_bytes + 1), static_cast<std::uint32_t>(random_()));
  }

  table_values small_table() { return words{random_values(symbol_bytes)}.snapshot(); }

  operand random_operand() {
    const std::size_t kind = below(200);
    if (kind == 0) return {large_.snapshot(), false};
    if (kind < 40) return {small_table(), below(4) != 0};
    if (kind < 50) {
      struct alignas(128) line {
        std::uint32_t first;
      };
      return {constmem::table<line>{line{static_cast<std::uint32_t>(random_())}}.snapshot()};
    }
    return {(kind < 80 ? own_ : all_.tables[below(shared_table_count)]).snapshot(), below(4) != 0};
  }

  void launch(const stream_info& stream) {
    std::vector<operand> operands(1 + below(3));
    for (operand& each : operands)
      each = stream.capturing() ? operand{small_table(), below(2) == 0} : random_operand();
    std::vector<table_values> bound(below(8) == 0 ? 1 : 0);
    for (table_values& each : bound) each = below(2) == 0 ? favourite_.snapshot() : small_table();
    // Graphs bind only the second symbol, so that the first stays on the path with no gate.
    gpu_.launch(stream, operands, below(2), bound, stream.capturing() ? 1 : below(2));
  }

  void change_a_table() {
    const std::size_t kind = below(10);
    if (kind < 4) return all_.tables[below(shared_table_count)].assign(random_values(8192));
    if (kind == 4) return large_.update(below(large_.size() - 16), random_values(64));
    if (kind == 5) return favourite_.assign(pattern(256, static_cast<std::uint32_t>(random_())));
    const std::vector<std::uint32_t> patch = random_values(64);
    const std::size_t first = below(own_model_.size() - patch.size());
    own_.update(first, patch);
    std::ranges::copy(patch, own_model_.begin() + static_cast<std::ptrdiff_t>(first));
    EXPECT_TRUE(std::ranges::equal(own_.values(), own_model_));
  }

  void use_leases() {
    if (leases_.size() < 2 && below(3) == 0) {
      leases_.emplace_back(gpu_, streams_[0], below(2) == 0 ? own_.snapshot() : small_table());
    } else if (!leases_.empty() && below(4) == 0) {
      end_lease();
    } else if (!leases_.empty()) {
      gpu_.read_lease(leases_.back().range, leases_.back().stream, gpu_.modules[below(2)]);
    }
  }

  void end_lease() {
    if (below(2) == 0) leases_.front().range.release(&leases_.front().stream);
    leases_.pop_front();
  }

  void use_graphs() {
    std::shared_ptr<simulated_device::graph>& graph = graphs_[below(graphs_.size())];
    if (graph && below(4) != 0) return gpu_.device.replay(graph, any_stream());
    graph = nullptr;
    const stream_info capture = gpu_.device.begin_capture(streams_[0]);
    try {
      launch(capture);
      if (!leases_.empty()) gpu_.read_lease(leases_.back().range, capture, gpu_.modules[0]);
      if (!leases_.empty() && below(8) == 0) {
        leases_.back().range.release(&capture);
        leases_.pop_back();
      }
    } catch (...) {
      gpu_.device.end_capture(capture);
      throw;
    }
    graph = gpu_.device.end_capture(capture);
  }

  void replace_a_stream() {
    stream_info& replaced = streams_[1 + below(streams_.size() - 1)];
    gpu_.device.destroy_stream(replaced);
    replaced = gpu_.device.create_stream();
  }

  world& all_;
  rig& gpu_;
  stream_info common_;
  std::minstd_rand random_;
  std::array<stream_info, 3> streams_;
  std::vector<std::uint32_t> own_model_ = pattern(1024, 1);
  words own_{own_model_};
  words favourite_{pattern(256, 2)};
  words large_{pattern(80 << 10, 3)};
  std::list<lease> leases_;
  std::array<std::shared_ptr<simulated_device::graph>, 2> graphs_;
};

void expect_whole(rig& gpu) {
  gpu.device.settle();
  EXPECT_EQ(gpu.device.faults(), std::vector<std::string>{});
  const constmem::usage_report usage = gpu.state.usage();
  EXPECT_EQ(usage.used, 0U);
  EXPECT_EQ(usage.cached, 0U);
  EXPECT_EQ(usage.largest_free, arena_bytes);
  EXPECT_LE(gpu.device.allocated_bytes() - usage.device_bytes, lock_bytes);
  EXPECT_LE(usage.device_bytes, constmem::detail::global_heap::slab_bytes);
  // Otherwise the program never reached what it is meant to test.
  EXPECT_GT(usage.evictions, 0U);
  EXPECT_GT(usage.waits, 0U);
  EXPECT_GT(gpu.device.kernels_run(), 0U);
}

void run_program(unsigned seed, unsigned actors, bool threaded, long operations) {
  SCOPED_TRACE("seed " + std::to_string(seed));
  world all{seed};
  {
    std::list<actor> cast;
    for (unsigned index = 0; index < actors; ++index) cast.emplace_back(all, seed * 1000 + index);
    const long rounds = operations / actors;
    std::vector<std::jthread> threads;
    for (actor& each : cast) {
      if (!threaded) break;
      threads.emplace_back([&each, rounds] {
        for (long round = 0; round < rounds; ++round) each.step();
      });
    }
    for (long round = 0; !threaded && round < rounds; ++round) {
      for (actor& each : cast) each.step();
    }
    threads.clear();
    for (actor& each : cast) each.finish();
  }
  all.tables = {};
  for (rig& gpu : all.gpus) expect_whole(gpu);
}

/// In all, over both tests.
long operation_count() {
  const char* chosen = std::getenv("CONSTMEM_TEST_OPERATIONS");
  return chosen == nullptr ? 1'000'000 : std::strtol(chosen, nullptr, 10);
}

TEST(random_programs, interleaved_on_one_thread) {
  for (unsigned seed = 1; seed <= 5; ++seed) run_program(seed, 6, false, operation_count() / 10);
}

TEST(random_programs, on_eight_threads) {
  for (unsigned seed = 6; seed <= 10; ++seed) run_program(seed, 8, true, operation_count() / 10);
}

}  // namespace
}  // namespace simulation
