// Baked kernels against `__constant__` ones and against literals, and what a bake costs.

#include <nvrtc.h>

#define SYMBOL_BYTES 8192
#include "by_hand.cuh"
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
  [[nodiscard]] __device__ static constexpr int static_extent(int /*axis*/) { return 7; }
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

/// Compiles, loads and launches a kernel that has these terms as literals, and no headers.
void run_with_literals(const std::vector<float>& terms, const problem& on) {
  std::string source =
      R"(extern "C" __global__ void polynomial(const float* x, float* y, int count) {
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < count; i += gridDim.x * blockDim.x) {
      float sum = 0;)";
  for (const float each : terms) source += "sum = fmaf(sum, x[i], " + std::to_string(each) + "f);";
  source += "y[i] = sum; } }";
  cudaDeviceProp device{};
  must(cudaDeviceGetAttribute(&device.major, cudaDevAttrComputeCapabilityMajor, 0));
  must(cudaDeviceGetAttribute(&device.minor, cudaDevAttrComputeCapabilityMinor, 0));
  const std::string target = "-arch=sm_" + std::to_string(10 * device.major + device.minor);
  const char* option = target.c_str();
  nvrtcProgram program = nullptr;
  nvrtcCreateProgram(&program, source.c_str(), nullptr, 0, nullptr, nullptr);
  if (nvrtcCompileProgram(program, 1, &option) != NVRTC_SUCCESS)
    throw std::runtime_error{"NVRTC failed"};
  std::size_t bytes = 0;
  nvrtcGetCUBINSize(program, &bytes);
  std::string cubin(bytes, '\0');
  nvrtcGetCUBIN(program, cubin.data());
  nvrtcDestroyProgram(&program);

  cudaLibrary_t library = nullptr;
  cudaKernel_t kernel = nullptr;
  must(cudaLibraryLoadData(&library, cubin.data(), nullptr, nullptr, 0, nullptr, nullptr, 0));
  must(cudaLibraryGetKernel(&kernel, library, "polynomial"));
  const float* x = on.in();
  float* y = on.y.get();
  int count = on.count;
  void* arguments[] = {static_cast<void*>(&x), static_cast<void*>(&y), &count};
  must(cudaLaunchKernel(static_cast<const void*>(kernel), on.config.grid, on.config.block,
                        arguments));
}

/// From values that neither has seen to a result.
void first_bake(const compare& in_turn) {
  const problem on{1024, true};
  const float first = random_floats(1, 1).front();
  auto seed = static_cast<unsigned>(std::chrono::system_clock::now().time_since_epoch().count());
  const auto timed = [&](const std::string& name, auto run) {
    return variant{name, [&, name, run] {
                     const std::vector<float> terms = random_floats(128, ++seed);
                     const double microseconds = host_microseconds([&] {
                       run(terms, on);
                       must(cudaDeviceSynchronize());
                     });
                     float sum = 0;
                     for (const float each : terms) sum = sum * first + each;
                     expect_close(name, {on.y.read().front(), 1}, {sum, 1});
                     return microseconds;
                   }};
  };
  in_turn({timed("nvrtc", run_with_literals),
           timed("baked", [](const std::vector<float>& terms, const problem& given) {
             constmem::launch<polynomial<floats>>(given.config, constmem::known(table{terms}),
                                                  given.in(), given.y.get(), given.count);
           })});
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
  return add_case("compile/first bake", first_bake, 7);
}();

}  // namespace
}  // namespace bench
