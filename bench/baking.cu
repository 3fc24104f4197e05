// Baked kernels against `__constant__` ones and against literals, and what a bake costs.

#define SYMBOL_BYTES 8192
#include "by_hand.cuh"
#include "cuda/compile/compilers.hpp"
#include "kernels.cuh"

namespace bench {
namespace {

using floats = span<const float>;

template <auto Work, class View, class T>
void add(const std::string& name, const std::vector<T>& values, int count) {
  add_case("baked/" + name, [=](const compare& in_turn) {
    problem on{count};
    if (is_square<View>) on.config.grid = count / 4 / block_threads;  // Faster for both.
    const by_hand::places<Work, T, View> hand{values, on.config.grid, on.config.block};
    on.compare(in_turn, {hand.constant(on.in(), on.y.get(), count),
                         in_place<Work, place::baked>(on.config, table_for<View>(values), on.in(),
                                                      on.y.get(), count)});
  });
}

/// Values that the compiler knows, as if they had been typed in.
__host__ __device__ constexpr float literal(int index) {
  return static_cast<float>((index * 7919 + 31) % 1801 - 900) / 1001;
}

__global__ void literal_polynomial(const float* x, float* y, int count) {
  for_each_value(x, y, count, [](float value) {
    float sum = 0;
#pragma unroll
    for (int k = 0; k < 128; ++k) sum = fmaf(sum, value, literal(k));
    return sum;
  });
}

struct literal_taps {
  [[nodiscard]] __device__ static constexpr int rank_dynamic() { return 0; }
  [[nodiscard]] __device__ static constexpr int extent(int /*axis*/) { return 7; }
  __device__ constexpr float operator()(int row, int column) const {
    return literal(row * 7 + column);
  }
};

__global__ void literal_filter(const float* x, float* y, int count) {
  filter<false>(literal_taps{}, x, y, count);
}

template <auto Work, class View>
void against_literals(const compare& in_turn, void (*typed_in)(const float*, float*, int),
                      int size) {
  const problem on{1 << 24};
  std::vector<float> values(static_cast<std::size_t>(size));
  for (int index = 0; float& each : values) each = literal(index++);
  on.compare(
      in_turn,
      {{"literals",
        [&] { typed_in<<<on.config.grid, on.config.block>>>(on.in(), on.y.get(), on.count); }},
       in_place<Work, place::baked>(on.config, table_for<View>(values), on.in(), on.y.get(),
                                    on.count)});
}

/// Neither has seen the values before. The bake also loads its module, which NVRTC is spared.
void first_bake(const compare& in_turn) {
  auto seed = static_cast<unsigned>(std::chrono::system_clock::now().time_since_epoch().count());
  const auto by_library = [&] {
    constmem::prepare<polynomial<floats>>(
        {1, 1}, placed<place::baked>(table{random_floats(128, ++seed)}), nullptr, nullptr, 0);
  };
  const auto by_nvrtc = [&] {
    std::string source = "#include <cuda/std/span>\n__device__ constexpr float values[] = {";
    for (const float each : random_floats(128, ++seed)) source += std::to_string(each) + "f,";
    source += R"(};
      __global__ void polynomial(const float* x, float* y, int count) {
        const cuda::std::span<const float> terms{values};
        for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < count; i += gridDim.x * blockDim.x) {
          float sum = 0;
          #pragma unroll
          for (int k = 0; k < 128; ++k) sum = fmaf(sum, x[i], terms[k]);
          y[i] = sum;
        }
      })";
    std::vector<std::string> options = constmem::detail::cuda::toolkit_includes();
    options.insert(options.end(), {"-std=c++20", "-arch=sm_90"});
    constmem::detail::cuda::compile(
        {.source = source, .name = "polynomial.cu", .options = options});
  };
  in_turn({{"nvrtc", [&] { return host_microseconds(by_nvrtc); }},
           {"baked", [&] { return host_microseconds(by_library); }}});
}

[[maybe_unused]] const bool added = [] {
  for (const int side : {3, 5, 7, 11, 15}) {
    const std::string size = "filter " + std::to_string(side) + "x" + std::to_string(side);
    std::vector<float> taps =
        random_floats(static_cast<std::size_t>(side) * static_cast<std::size_t>(side), 2);
    add<filter<false, square<>>, square<>>(size + " dense", taps, 1 << 24);
    for (int index = 0; float& each : taps) {
      if (index / side != side / 2 && index % side != side / 2) each = 0;
      ++index;
    }
    add<filter<true, square<>>, square<>>(size + " cross", taps, 1 << 24);
  }
  for (const std::size_t terms : {16U, 64U, 256U}) {
    add<polynomial<floats>, floats>("polynomial " + std::to_string(terms), random_floats(terms, 2),
                                    1 << 24);
  }
  add<rule_set, span<const rule>>("200 rules", random_rules(200), 1 << 21);
  add_case("literals/polynomial 128", [](const compare& in_turn) {
    against_literals<polynomial<floats>, floats>(in_turn, literal_polynomial, 128);
  });
  add_case("literals/filter 7x7", [](const compare& in_turn) {
    against_literals<filter<false, square<>>, square<>>(in_turn, literal_filter, 49);
  });
  return add_case("compile/first bake", first_bake, 3);
}();

}  // namespace
}  // namespace bench
