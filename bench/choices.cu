// Launches for which no one place or template is right, and those that tuning cannot help.

#define SYMBOL_BYTES 1024
#include "by_hand.cuh"
#include "kernels.cuh"

namespace bench {
namespace {

using constmem::tuned;
using floats = span<const float>;

constexpr int flag_count = 20;
constexpr unsigned flags_set = 0x4'9215;

struct modes {
  bool flags[flag_count];
  unsigned seed;
};

/// The modes of an expert's template.
struct fixed_modes {
  struct {
    __device__ constexpr bool operator[](int flag) const { return (flags_set >> flag & 1) != 0; }
  } flags;
  unsigned seed;
};

template <class Modes>
__device__ void walk(const Modes& given, const float* x, float* y, int count) {
  for_each_value(x, y, count, [&](float value) {
    for (int step = 0; step < 8; ++step) {
      repeat(fixed<flag_count>{}, [&](int flag) {
        if (given.flags[flag]) value = __sinf(value + static_cast<float>(flag));
      });
    }
    return given.seed == 0 ? 0 : value;
  });
}

template <class Modes>
__global__ void walk_from_parameter(const __grid_constant__ Modes given, const float* x, float* y,
                                    int count) {
  walk(given, x, y, count);
}

void flags_and_seed(const compare& in_turn) {
  const problem on{1 << 22};
  modes given{};
  for (int flag = 0; flag < flag_count; ++flag) given.flags[flag] = (flags_set >> flag & 1) != 0;
  const auto next = [&] { return ++given.seed, constmem::record{given}; };
  const auto by_hand = [&](auto each) {
    each.seed = ++given.seed;
    walk_from_parameter<<<on.config.grid, on.config.block>>>(each, on.in(), on.y.get(), on.count);
  };
  on.compare(in_turn, {{"hand_parameter", [&] { by_hand(given); }},
                       {"hand_template", [&] { by_hand(fixed_modes{}); }},
                       {"known",
                        [&] {
                          constmem::launch<walk<modes>>(on.config,
                                                        constmem::known<&modes::flags>(next()),
                                                        on.in(), on.y.get(), on.count);
                        }},
                       settling("tuned", [&] {
                         constmem::launch<walk<modes>>(on.config, tuned(next()), on.in(),
                                                       on.y.get(), on.count);
                       })});
}

constexpr int term_count = 96;
constexpr int entry_count = 2048;

/// One table is read by all threads together, and the other at random.
template <class Size>
__device__ void two_tables(floats terms, floats entries, Size length, const float* x, float* y,
                           int count) {
  for_each_value(x, y, count, [&](float value) {
    float sum = 0;
    repeat(length, [&](int k) { sum = sum * value + terms[k]; });
    unsigned state = __float_as_uint(value);
    for (int k = 0; k < 8; ++k) {
      state = state * 1664525U + 1013904223U;
      sum += entries[(state >> 12) % entry_count];
    }
    return sum;
  });
}

template <bool Stages>
__global__ void two_by_hand(const float* __restrict__ entries, const float* x, float* y,
                            int count) {
  __shared__ float staged[Stages ? entry_count : 1];
  if constexpr (Stages) {
    for (unsigned k = threadIdx.x; k < entry_count; k += block_threads) staged[k] = entries[k];
    __syncthreads();
  }
  two_tables(by_hand::view_of<floats>(by_hand::symbol, term_count),
             {Stages ? staged : entries, entry_count}, fixed<term_count>{}, x, y, count);
}

void opposite_needs(const compare& in_turn) {
  const problem on{1 << 23};
  const std::vector<float> terms = random_floats(term_count, 2);
  const std::vector<float> entries = random_floats(entry_count, 3);
  const device_array<float> on_device{entries};
  must(cudaMemcpyToSymbol(by_hand::symbol, terms.data(), term_count * sizeof(float)));
  const auto hand = [&](const char* name, auto kernel) {
    return launcher{name, [&, kernel] {
                      kernel<<<on.config.grid, on.config.block>>>(on_device.get(), on.in(),
                                                                  on.y.get(), on.count);
                    }};
  };
  on.compare(in_turn,
             {hand("hand_shared", two_by_hand<true>), hand("hand_global", two_by_hand<false>),
              tuning<two_tables<int>>(on.config, table{terms}, tuned(table{entries}), term_count,
                                      on.in(), on.y.get(), on.count)});
}

__device__ void scale(floats factors, int salt, const float* x, float* y, int count) {
  for_each_value(x, y, count, [&](float value) { return salt < 0 ? 0 : factors[0] * value; });
}

/// The mean of ten seconds of launches, from the first. With `varies`, no launch is like the last.
void no_gain(const compare& in_turn, bool varies) {
  const problem on{1 << 25};
  const table steady{2.0F};
  const auto lasting = [&](int seconds, auto pass) {
    const auto end = std::chrono::steady_clock::now() + std::chrono::seconds{seconds};
    int launches = 0;
    const double microseconds = host_microseconds([&] {
      for (; std::chrono::steady_clock::now() < end; ++launches) {
        const auto given =
            varies ? table{std::vector(static_cast<std::size_t>(1 + launches % 97), 2.0F)} : steady;
        constmem::launch<scale>(on.config, pass(given), varies ? launches : 0, on.in(), on.y.get(),
                                on.count);
      }
      must(cudaDeviceSynchronize());
    });
    expect_close("the first value", {on.y.read().front()}, {2 * random_floats(1, 1).front()});
    return microseconds / launches;
  };
  const double plain = lasting(1, [](const table<float>& given) { return given; });
  const double tuning = lasting(10, [](const table<float>& given) { return tuned(given); });
  in_turn({{"plain", [&] { return plain; }}, {"tuned", [&] { return tuning; }}});
}

[[maybe_unused]] const bool added =
    add_case("choices/flags and a seed", flags_and_seed) &&
    add_case("choices/two tables", opposite_needs) &&
    add_case(
        "no gain/a copy", [](const compare& in_turn) { no_gain(in_turn, false); }, 1) &&
    add_case("no gain/nothing repeats", [](const compare& in_turn) { no_gain(in_turn, true); }, 1);

}  // namespace
}  // namespace bench
