// What a launch costs the host, with fresh and with unchanged tables.

#include <mutex>
#include <numeric>
#include <span>

#include "timing.cuh"

namespace bench {
namespace {

constexpr int blocks = 8;
constexpr int threads = 128;
constexpr int fresh_count = 256;
constexpr int most_fresh = 2048;

__constant__ int symbol[most_fresh];

template <int Count>
struct fresh_values {
  int each[Count];
};

/// Counts the launch as wrong unless the table starts at `first` and counts up.
__device__ void check(span<const int> values, int first, int spin, int* wrong) {
  for (const long long until = clock64() + spin; clock64() < until;) {
  }
  const int last = static_cast<int>(values.size()) - 1;
  if (values[0] != first || values[last] != first + last) *wrong = 1;
}

__global__ void check_symbol(int size, int first, int spin, int* wrong) {
  check({symbol, static_cast<std::size_t>(size)}, first, spin, wrong);
}

template <int Count>
__global__ void check_parameter(const __grid_constant__ fresh_values<Count> values, int first,
                                int spin, int* wrong) {
  check(values.each, first, spin, wrong);
}

__global__ void check_constant(constmem::constant_span<int> values, int first, int spin,
                               int* wrong) {
  check(values, first, spin, wrong);
}

__global__ void check_pointer(const int* values, int first, int spin, int* wrong) {
  check({values, fresh_count}, first, spin, wrong);
}

class checked_run {
 public:
  explicit checked_run(int thread_count) : streams(static_cast<std::size_t>(thread_count)) {}

  template <class Request>
  variant measured(const std::string& name, int rounds, const Request& request) {
    return {name, [=, this] {
              const double microseconds = threaded_microseconds(streams, rounds, request);
              if (wrong.read().front() != 0) throw std::runtime_error{name + " read wrong values"};
              return microseconds;
            }};
  }

  std::vector<owned_stream> streams;
  device_array<int> wrong{1};
};

/// The scheme of Kokkos's constant launch: one symbol, pinned staging, a mutex and an event.
class locked_symbol {
 public:
  locked_symbol() {
    must(cudaMallocHost(&staging_, sizeof symbol));
    must(cudaEventCreateWithFlags(&free_again_, cudaEventDisableTiming));
  }
  locked_symbol(const locked_symbol&) = delete;
  locked_symbol& operator=(const locked_symbol&) = delete;
  ~locked_symbol() {
    cudaEventDestroy(free_again_);
    cudaFreeHost(staging_);
  }

  void launch(std::span<const int> values, int spin, int* wrong, cudaStream_t stream) {
    const std::scoped_lock locked{lock_};
    must(cudaEventSynchronize(free_again_));
    std::ranges::copy(values, staging_);
    must(cudaMemcpyToSymbolAsync(symbol, staging_, values.size_bytes(), 0, cudaMemcpyHostToDevice,
                                 stream));
    check_symbol<<<blocks, threads, 0, stream>>>(static_cast<int>(values.size()), values[0], spin,
                                                 wrong);
    must(cudaEventRecord(free_again_, stream));
  }

 private:
  std::mutex lock_;
  int* staging_ = nullptr;
  cudaEvent_t free_again_ = nullptr;
};

template <int Count>
void fresh_launches(const compare& in_turn, int thread_count, int spin) {
  using fresh_values = bench::fresh_values<Count>;
  checked_run run{thread_count};
  locked_symbol baseline;
  int* wrong = run.wrong.get();
  const auto with_values = [&](const std::string& name, auto launch) {
    return run.measured(
        name, thread_count == 1 ? 2000 : 500, [=](int thread, int round, cudaStream_t stream) {
          fresh_values values;
          std::iota(std::begin(values.each), std::end(values.each), thread * 1'000'000 + round);
          launch(values, stream);
        });
  };
  const auto library = [&](const std::string& name, auto place_it) {
    return with_values(name, [=](const fresh_values& values, cudaStream_t stream) {
      constmem::launch<check>({blocks, threads, stream}, place_it(table{values.each}),
                              values.each[0], spin, wrong);
    });
  };
  const variant chosen =
      library("tuned", [](table<int> values) { return tuned(std::move(values)); });
  settle([&] { chosen.measure(); });
  std::vector<variant> all{
      with_values("locked_symbol",
                  [&](const fresh_values& values, cudaStream_t stream) {
                    baseline.launch(values.each, spin, wrong, stream);
                  }),
      with_values("hand_parameter",
                  [=](const fresh_values& values, cudaStream_t stream) {
                    check_parameter<<<blocks, threads, 0, stream>>>(values, values.each[0], spin,
                                                                    wrong);
                  }),
      library("constant",
              [](table<int> values) { return placed<place::constant>(std::move(values)); }),
      library("parameter",
              [](table<int> values) { return placed<place::parameter>(std::move(values)); }),
      library("plain", [](table<int> values) { return values; }),
      chosen,
      with_values("bind", [=](const fresh_values& values, cudaStream_t stream) {
        constmem::launch(check_symbol, {blocks, threads, stream},
                         constmem::bind(symbol, table{values.each}), Count, values.each[0], spin,
                         wrong);
      })};
  // Eight larger leases would not fit the arena.
  if (Count == fresh_count) {
    all.push_back(with_values("lease", [=](const fresh_values& values, cudaStream_t stream) {
      const constmem::lease held{table{values.each}, stream};
      check_constant<<<blocks, threads, 0, stream>>>(held.view(), values.each[0], spin, wrong);
    }));
  }
  in_turn(all);
}

void unchanged_launches(const compare& in_turn, std::size_t bytes) {
  checked_run run{1};
  int* wrong = run.wrong.get();
  const table values{promises::run_of(0, bytes / sizeof(int))};
  must(cudaMemcpyToSymbol(symbol, values.values().data(), 16 * sizeof(int)));
  const auto repeated = [&](const std::string& name, const auto& launch) {
    return run.measured(name, 1000, [=](int, int, cudaStream_t stream) {
      launch(constmem::launch_config{blocks, threads, stream});
    });
  };
  const auto library = [&](const std::string& name, const auto& argument) {
    return repeated(name, [=](const constmem::launch_config& config) {
      constmem::launch<check>(config, argument, 0, 0, wrong);
    });
  };
  std::vector<variant> variants{
      repeated("raw",
               [=](const constmem::launch_config& config) {
                 check_symbol<<<blocks, threads, 0, config.stream.get()>>>(16, 0, 0, wrong);
               }),
      repeated("kernel",
               [&](const constmem::launch_config& config) {
                 constmem::launch(check_constant, config, values, 0, 0, wrong);
               }),
      library("constant", placed<place::constant>(values)),
      library("plain", values),
      library("baked", placed<place::baked>(values)),
      library("tuned", tuned(values))};
  constmem::tune<check>({blocks, threads, run.streams.front().get()}, tuned(values), 0, 0, wrong);
  in_turn(variants);
}

void unchanged_binds(const compare& in_turn) {
  checked_run run{1};
  int* wrong = run.wrong.get();
  const table values{promises::run_of(0, fresh_count)};
  const auto bound = [&](int, int, cudaStream_t stream) {
    constmem::launch(check_symbol, {blocks, threads, stream}, constmem::bind(symbol, values), 16, 0,
                     0, wrong);
  };
  const variant plain = run.measured("bind", 1000, bound);
  const auto after_a_graph = [&] {
    const owned_stream& stream = run.streams.front();
    captured_graph{stream, [&] { bound(0, 0, stream.get()); }}.replay(stream);
    stream.finish();
    plain.measure();  // The driver reports the graph's end a little late.
    return plain.measure();
  };
  in_turn({plain,
           run.measured("raw", 1000,
                        [=](int, int, cudaStream_t stream) {
                          check_symbol<<<blocks, threads, 0, stream>>>(16, 0, 0, wrong);
                        }),
           {"after_a_graph", after_a_graph}});
}

/// The floor for `many_tables`: raw launches that go round the parts of one allocation.
variant among_pointers(checked_run& run, const std::string& name, int count) {
  std::vector<int> all;
  for (int first = 0; first < count; ++first) {
    std::ranges::copy(promises::run_of(first, fresh_count), std::back_inserter(all));
  }
  const auto parts = std::make_shared<device_array<int>>(all);
  int* wrong = run.wrong.get();
  return run.measured(name, 5000, [=](int, int round, cudaStream_t stream) {
    const int first = round * 7 % count;
    check_pointer<<<blocks, threads, 0, stream>>>(
        parts->get() + std::ptrdiff_t{first} * fresh_count, first, 0, wrong);
  });
}

/// Launches go round all the tables, which graphs may hold too.
variant among_tables(checked_run& run, const std::string& name, int count, bool is_held) {
  return {name, [&run, name, count, is_held] {
            std::vector<table<int>> tables;
            tables.reserve(static_cast<std::size_t>(count));
            for (int first = 0; first < count; ++first)
              tables.emplace_back(promises::run_of(first, fresh_count));
            const auto launch = [&](int, int round, cudaStream_t stream) {
              const int first = round * 7 % count;
              constmem::launch<check>({blocks, threads, stream},
                                      tables[static_cast<std::size_t>(first)], first, 0,
                                      run.wrong.get());
            };
            cudaGraph_t graph = nullptr;
            if (is_held) {
              cudaStream_t stream = run.streams.front().get();
              must(cudaStreamBeginCapture(stream, cudaStreamCaptureModeThreadLocal));
              for (int round = 0; round < count; ++round) launch(0, round, stream);
              must(cudaStreamEndCapture(stream, &graph));
            }
            run.measured(name, count, launch).measure();
            const double microseconds = run.measured(name, 20'000, launch).measure();
            if (is_held) must(cudaGraphDestroy(graph));
            return microseconds;
          }};
}

void many_tables(const compare& in_turn) {
  checked_run run{1};
  in_turn(
      {among_pointers(run, "hand_100", 100), among_pointers(run, "hand_100000", 100'000),
       among_tables(run, "used_100", 100, false), among_tables(run, "used_100000", 100'000, false),
       among_tables(run, "held_100", 100, true), among_tables(run, "held_100000", 100'000, true)});
}

[[maybe_unused]] const bool added = [] {
  constexpr int twenty_microseconds = 40'000;
  for (const int count : {1, 8}) {
    const std::string from = count == 1 ? "1 thread" : "8 threads";
    add_case("fresh/1 KiB, " + from,
             [=](const compare& in_turn) { fresh_launches<fresh_count>(in_turn, count, 0); });
    add_case("fresh/8 KiB, " + from,
             [=](const compare& in_turn) { fresh_launches<most_fresh>(in_turn, count, 0); });
  }
  add_case(
      "fresh/1 KiB, 8 threads, 20 us kernels",
      [](const compare& in_turn) { fresh_launches<fresh_count>(in_turn, 8, twenty_microseconds); },
      5);
  for (const std::size_t bytes : {64U, 1024U, 8192U, 49'152U}) {
    add_case(
        "unchanged/" + std::to_string(bytes) + " B",
        [=](const compare& in_turn) { unchanged_launches(in_turn, bytes); }, 31);
  }
  add_case("bind/unchanged", unchanged_binds, 31);
  return add_case("tables/launch", many_tables, 3);
}();

}  // namespace
}  // namespace bench
