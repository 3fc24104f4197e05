// Automatic placement against each of its candidates, and against a hand-written `__constant__`.

#define SYMBOL_BYTES 65536
#include "by_hand.cuh"
#include "kernels.cuh"

namespace bench {
namespace {

using floats = span<const float>;

__device__ void nearest(span<const float4> points, const float* x, float* y, int count) {
  for_each_value(x, y, count, [&](float value) {
    float best = 1e30F;
    for (int k = 0; k < static_cast<int>(points.size()); ++k) {
      const float4 point = points[k];
      best = fminf(best, fmaf(point.x, value,
                              fmaf(point.y, value * value, fmaf(point.z, 1 - value, point.w))));
    }
    return best;
  });
}

__device__ void lookups(floats entries, const float* x, float* y, int count) {
  const auto mask = static_cast<unsigned>(entries.size()) - 1;
  for_each_value(x, y, count, [&](float value) {
    unsigned state = __float_as_uint(value);
    float sum = 0;
    for (int k = 0; k < 32; ++k) {
      state = state * 1664525U + 1013904223U;
      sum += entries[(state >> 12) & mask];
    }
    return sum;
  });
}

__device__ void finite_response(floats taps, const float* x, float* y, int count) {
  const int stride = static_cast<int>(gridDim.x * blockDim.x);
  for (int i = static_cast<int>(blockIdx.x * blockDim.x + threadIdx.x); i < count; i += stride) {
    float sum = 0;
    for (int k = 0; k < static_cast<int>(taps.size()); ++k) sum = fmaf(taps[k], x[i + k], sum);
    y[i] = sum;
  }
}

__device__ void potential(span<const float4> bodies, const float* x, float* y, int count) {
  for_each_value(x, y, count, [&](float value) {
    float sum = 0;
    for (int k = 0; k < static_cast<int>(bodies.size()); ++k) {
      const float4 body = bodies[k];
      const float3 away{body.x - value, body.y + value, body.z};
      sum = fmaf(body.w, rsqrtf(away.x * away.x + away.y * away.y + away.z * away.z + 0.1F), sum);
    }
    return sum;
  });
}

/// One hidden layer: each unit has an input weight, a bias and an output weight.
__device__ void perceptron(span<const float3> units, const float* x, float* y, int count) {
  for_each_value(x, y, count, [&](float value) {
    float sum = 0;
    for (const float3 unit : units) sum = fmaf(fmaxf(fmaf(unit.x, value, unit.y), 0), unit.z, sum);
    return sum;
  });
}

__device__ void chebyshev(span<const double> terms, const float* x, float* y, int count) {
  for_each_value(x, y, count, [&](double value) {
    double2 last{0, 0};
    for (int k = static_cast<int>(terms.size()) - 1; k > 0; --k)
      last = {fma(2 * value, last.x, terms[k] - last.y), last.x};
    return static_cast<float>(fma(value, last.x, terms[0] - last.y));
  });
}

/// Each block reads one row of a large table.
__device__ void row_per_block(floats rows, const float* x, float* y, int count) {
  constexpr unsigned length = 32;
  polynomial(
      rows.subspan(blockIdx.x % (static_cast<unsigned>(rows.size()) / length) * length, length), x,
      y, count);
}

__device__ void binary_search(floats edges, const float* x, float* y, int count) {
  for_each_value(x, y, count, [&](float value) {
    int low = 0;
    for (int step = static_cast<int>(edges.size()) / 2; step > 0; step /= 2)
      low += edges[low + step] <= value ? step : 0;
    return static_cast<float>(low);
  });
}

__device__ void interpolation(floats knots, const float* x, float* y, int count) {
  for_each_value(x, y, count, [&](float value) {
    const float position = (value + 1) * 0.5F * static_cast<float>(knots.size() - 1);
    const int left = static_cast<int>(position);
    return fmaf(position - static_cast<float>(left), knots[left + 1] - knots[left], knots[left]);
  });
}

__device__ void checksum(span<const unsigned> steps, const float* x, float* y, int count) {
  for_each_value(x, y, count, [&](float value) {
    unsigned state = __float_as_uint(value);
    for (int byte = 0; byte < 16; ++byte) state = steps[state & 0xffU] ^ (state >> 8);
    return static_cast<float>(state >> 8);
  });
}

template <class T>
std::vector<T> random_values(std::size_t count) {
  const std::vector<float> numbers = random_floats(count * sizeof(T) / sizeof(float), 2);
  if constexpr (std::is_same_v<T, double>) {
    return {numbers.begin(), numbers.begin() + static_cast<std::ptrdiff_t>(count)};
  } else {
    std::vector<T> values(count);
    std::memcpy(values.data(), numbers.data(), count * sizeof(T));
    return values;
  }
}

template <auto Work, class T = float, class View = span<const T>>
void add(const std::string& name, const std::vector<T>& values, int count_log2) {
  for (const bool small : {false, true}) {
    add_case(
        "placement/" + name + (small ? "/small" : "/large"),
        [=](const compare& in_turn) {
          const problem on{small ? 4 * image_width : 1 << count_log2, small};
          const by_hand::places<Work, T, View> hand{values, on.config.grid, on.config.block};
          const auto given = table_for<View>(values);
          std::vector<launcher> all{
              hand.constant(on.in(), on.y.get(), on.count),
              automatic<Work>(on.config, given, on.in(), on.y.get(), on.count),
              in_place<Work, place::shared>(on.config, given, on.in(), on.y.get(), on.count),
              in_place<Work, place::global>(on.config, given, on.in(), on.y.get(), on.count)};
          if (values.size() * sizeof(T) < 32'500)
            all.push_back(
                in_place<Work, place::parameter>(on.config, given, on.in(), on.y.get(), on.count));
          on.compare(in_turn, all);
        },
        small ? 31 : 7);  // Small grids run at the pace of the host, which is noisy.
  }
}

[[maybe_unused]] const bool added = [] {
  const auto numbers = random_values<float>;
  add<polynomial<floats>>("uniform/polynomial 16", numbers(16), 24);
  add<polynomial<floats>>("uniform/polynomial 128", numbers(128), 23);
  add<unrolled_polynomial<128>, float, span<const float, 128>>("fixed/polynomial 128", numbers(128),
                                                               23);
  add<filter<false, square<>>, float, square<>>("uniform/filter 7x7", numbers(49), 24);
  add<filter<false, square<7>>, float, square<7>>("fixed/filter 7x7", numbers(49), 24);
  add<nearest>("uniform/nearest 512", random_values<float4>(512), 20);
  add<nearest>("uniform/nearest 4096", random_values<float4>(4096), 19);
  add<lookups>("random/lookups 256", numbers(256), 22);
  add<lookups>("random/lookups 16384", numbers(16'384), 22);

  std::vector<float> edges = numbers(1024);
  std::ranges::sort(edges);
  add<finite_response>("uniform/FIR 63", numbers(63), 23);
  add<potential>("uniform/potential 256", random_values<float4>(256), 20);
  add<perceptron>("uniform/perceptron 96", random_values<float3>(96), 22);
  add<chebyshev>("uniform/Chebyshev 40", random_values<double>(40), 23);
  add<rule_set>("uniform/rules 50", random_rules(50), 20);
  add<row_per_block>("uniform/row per block", numbers(6144), 24);
  add<binary_search>("random/binary search 1024", edges, 23);
  add<interpolation>("random/interpolation 2048", numbers(2048), 23);
  add<checksum>("random/checksum", random_values<unsigned>(256), 22);
  return true;
}();

}  // namespace
}  // namespace bench
