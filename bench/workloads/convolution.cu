// 2-D correlation with replicated borders, with a square filter that is given at run time.

#define SYMBOL_BYTES 1024
#include "by_hand.cuh"

#ifdef WITH_NPP
#include <nppi_filtering_functions.h>
#endif

namespace bench {
namespace {

constexpr int rows_each = 8;
constexpr int block_width = 128;

/// One column of `rows_each` pixels. The taps are stored column by column. A window slides down
/// each column of the filter, so that a pixel is loaded once for eight products.
template <class Taps, class Pixel>
__device__ void accumulate(Taps taps, Pixel pixel, float (&sums)[rows_each]) {
  along(taps, [&](int column) {
    float window[rows_each];
    for (int k = 1; k < rows_each; ++k) window[k] = pixel(k - 1, column);
    along(taps, [&](int row) {
      for (int k = 1; k < rows_each; ++k) window[k - 1] = window[k];
      window[rows_each - 1] = pixel(row + rows_each - 1, column);
      for (int k = 0; k < rows_each; ++k) sums[k] = fmaf(window[k], taps(column, row), sums[k]);
    });
  });
}

/// The image is `size` pixels square, and `size` a multiple of the block's width.
template <class Taps>
__device__ void convolve(Taps taps, const float* __restrict__ in, float* __restrict__ out,
                         int size) {
  const int side = taps.extent(0);
  const int x = static_cast<int>(blockIdx.x * block_width + threadIdx.x);
  const int y = static_cast<int>(blockIdx.y) * rows_each;
  const int left = x - side / 2;
  const int top = y - side / 2;
  float sums[rows_each] = {};
  if (__all_sync(~0U, left >= 0 && top >= 0 && left + side <= size &&
                          top + side + rows_each <= size) != 0) {
    const float* corner = in + static_cast<std::ptrdiff_t>(top) * size + left;
    accumulate(
        taps,
        [&](int row, int column) {
          return (corner + static_cast<std::ptrdiff_t>(row) * size)[column];
        },
        sums);
  } else {
    const auto clamped = [&](int index) { return min(max(index, 0), size - 1); };
    accumulate(
        taps,
        [&](int row, int column) { return in[clamped(top + row) * size + clamped(left + column)]; },
        sums);
  }
  for (int k = 0; k < rows_each; ++k) out[(y + k) * size + x] = sums[k];
}

/// Every edge pixel, and a scattering of the rest.
void check_on_cpu(const std::string& name, const std::vector<float>& result,
                  const std::vector<float>& image, const std::vector<float>& taps, int side,
                  int size) {
  std::vector<float> actual;
  std::vector<float> expected;
  const auto at = [&](int y, int x) {
    return static_cast<std::size_t>(std::clamp(y, 0, size - 1) * size + std::clamp(x, 0, size - 1));
  };
  for (int step = 0; step < size; ++step) {
    for (const auto& [y, x] : {std::pair{0, step},
                               {size - 1, step},
                               {step, 0},
                               {step, size - 1},
                               {step, step * 37 % size}}) {
      double sum = 0;
      for (int tap = 0; const float weight : taps) {
        sum += weight * image[at(y + tap % side - side / 2, x + tap / side - side / 2)];
        ++tap;
      }
      expected.push_back(static_cast<float>(sum));
      actual.push_back(result[at(y, x)]);
    }
  }
  expect_close(name, actual, expected);
}

#ifdef WITH_NPP
launcher with_npp(const std::vector<float>& taps, int side, const float* in, float* out, int size) {
  cudaDeviceProp device{};
  must(cudaGetDeviceProperties(&device, 0));
  NppStreamContext context{};
  context.nMultiProcessorCount = device.multiProcessorCount;
  context.nMaxThreadsPerMultiProcessor = device.maxThreadsPerMultiProcessor;
  context.nMaxThreadsPerBlock = device.maxThreadsPerBlock;
  context.nSharedMemPerBlock = device.sharedMemPerBlock;
  context.nCudaDevAttrComputeCapabilityMajor = device.major;
  context.nCudaDevAttrComputeCapabilityMinor = device.minor;
  // NPP wants them row by row, and last first.
  std::vector<float> ordered(taps.size());
  for (int tap = 0; const float weight : taps) {
    *(ordered.rbegin() + (tap % side * side + tap / side)) = weight;
    ++tap;
  }
  const auto reversed = std::make_shared<device_array<float>>(ordered);
  const int pitch = size * static_cast<int>(sizeof(float));
  return {
      "npp", [=] {
        if (nppiFilterBorder_32f_C1R_Ctx(in, pitch, {size, size}, {0, 0}, out, pitch, {size, size},
                                         reversed->get(), {side, side}, {side / 2, side / 2},
                                         NPP_BORDER_REPLICATE, context) != NPP_SUCCESS) {
          throw std::runtime_error{"NPP failed"};
        }
      }};
}
#endif

template <int Side>
void run(const compare& in_turn, int size) {
  const std::size_t pixels = static_cast<std::size_t>(size) * static_cast<std::size_t>(size);
  const std::vector<float> taps = random_floats(std::size_t{Side} * Side, 2);
  const std::vector<float> image = random_floats(pixels, 1);
  const device_array<float> input{image};
  const device_array<float> output{pixels};
  const float* in = input.get();
  float* out = output.get();
  const constmem::launch_config config{dim3(size / block_width, size / rows_each), block_width};
  constexpr auto any_size = convolve<square<>>;
  constexpr auto one_size =
      convolve<square<Side>>;  // What an expert does if the sizes can be listed.
  const by_hand::places<any_size, float, square<>> hand{taps, config.grid, config.block};
  std::vector<launcher> all{
      hand.constant(in, out, size),
      hand.parameter<1024>(in, out, size),
      hand.shared(in, out, size),
      hand.global(in, out, size),
      {"template_constant",
       [&] {
         by_hand::in_symbol<one_size, square<Side>>
             <<<config.grid, config.block>>>(Side, in, out, size);
       }},
      plain<any_size>(config, table_for<square<>>(taps), in, out, size),
      knowing<any_size>(config, table_for<square<>>(taps), in, out, size),
      tuning<any_size>(config, table_for<square<>>(taps), in, out, size),
      {"copy",
       [&] { must(cudaMemcpyAsync(out, in, pixels * sizeof(float), cudaMemcpyDeviceToDevice)); }}};
#ifdef WITH_NPP
  all.push_back(with_npp(taps, Side, in, out, size));
#endif
  compare_kernels(in_turn, all, output, pixels,
                  [&](const std::string& name, const std::vector<float>& result) {
                    if (name != "copy") check_on_cpu(name, result, image, taps, Side, size);
                  });
}

template <int Side>
bool add(std::initializer_list<int> sizes) {
  for (const int size : sizes) {
    add_case(
        "workload/convolution/" + std::to_string(Side) + "x" + std::to_string(Side) + "/" +
            std::to_string(size),
        [=](const compare& in_turn) { run<Side>(in_turn, size); }, 7);
  }
  return true;
}

[[maybe_unused]] const bool added = add<3>({512, 4096, 8192}) && add<5>({4096}) &&
                                    add<7>({512, 4096, 8192}) && add<9>({4096}) &&
                                    add<11>({4096}) && add<15>({512, 4096});

}  // namespace
}  // namespace bench
