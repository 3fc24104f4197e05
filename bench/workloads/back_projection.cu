// Cone-beam back-projection. Each angle has a 3 x 4 matrix, and all of them take 67.5 KiB.

#include <cmath>
#include <numbers>

#define SYMBOL_BYTES 65536
#define LAUNCH_BOUNDS 256, 1  // With the registers that it wants, a thread overlaps all its loads.
#include "by_hand.cuh"

namespace bench {
namespace {

constexpr int angle_count = 1440;
constexpr int detector = 128;  // Pixels on a side.
constexpr int volume = 128;    // Voxels on a side.
constexpr int slices = 64;
constexpr int slices_each = 4;
constexpr std::size_t view_pixels = std::size_t{detector} * detector;
constexpr std::size_t voxel_count = std::size_t{volume} * volume * slices;

/// From a voxel to homogeneous detector coordinates.
struct matrix {
  float4 u, v, w;
};

/// One view's weighted, bilinear sample for a voxel. Every voxel falls inside the detector.
__host__ __device__ float sample(const matrix& view, const float* pixels, float x, float y,
                                 float z) {
  const auto row = [&](float4 each) { return each.x * x + each.y * y + each.w + each.z * z; };
#ifdef __CUDA_ARCH__
  const float scale = __fdividef(1, row(view.w));
#else
  const float scale = 1 / row(view.w);
#endif
  const float u = row(view.u) * scale;
  const float v = row(view.v) * scale;
  const float* corner = pixels + (static_cast<int>(v) * detector + static_cast<int>(u));
  const float across = u - floorf(u);
  const float upper = corner[0] + across * (corner[1] - corner[0]);
  const float lower = corner[detector] + across * (corner[detector + 1] - corner[detector]);
  return scale * scale * (upper + (v - floorf(v)) * (lower - upper));
}

__device__ void back_project(span<const matrix> views, const float* __restrict__ pixels,
                             float* __restrict__ voxels, bool adds) {
  const unsigned x = blockIdx.x * blockDim.x + threadIdx.x;
  const unsigned y = blockIdx.y * blockDim.y + threadIdx.y;
  const unsigned z = blockIdx.z * slices_each;
  float sums[slices_each] = {};
  for (int angle = 0; angle < static_cast<int>(views.size()); ++angle) {
    const matrix view = views[angle];
    for (unsigned k = 0; k < slices_each; ++k) {
      sums[k] += sample(view, pixels + angle * view_pixels, static_cast<float>(x),
                        static_cast<float>(y), static_cast<float>(z + k));
    }
  }
  for (unsigned k = 0; k < slices_each; ++k) {
    float& voxel = voxels[((z + k) * volume + y) * volume + x];
    voxel = adds ? voxel + sums[k] : sums[k];
  }
}

std::vector<matrix> circular_orbit() {
  constexpr float magnification = 0.5F;
  constexpr float distance = 600;
  constexpr float middle = detector / 2.0F;
  std::vector<matrix> views(angle_count);
  for (int index = 0; matrix& view : views) {
    const float angle = 2 * std::numbers::pi_v<float> * static_cast<float>(index++) / angle_count;
    const float cosine = std::cos(angle);
    const float sine = std::sin(angle);
    const float4 w{-sine / distance, cosine / distance, 0,
                   1 - (cosine - sine) * volume / 2 / distance};
    view = {{magnification * cosine + middle * w.x, magnification * sine + middle * w.y, 0,
             middle * w.w - magnification * (cosine + sine) * volume / 2},
            {middle * w.x, middle * w.y, magnification, middle * w.w - magnification * slices / 2},
            w};
  }
  return views;
}

void run(const compare& in_turn) {
  const std::vector<matrix> views = circular_orbit();
  const std::vector<float> pixels = random_floats(angle_count * view_pixels, 1);
  const device_array<float> input{pixels};
  const device_array<float> output{voxel_count};
  const float* in = input.get();
  float* out = output.get();
  const constmem::launch_config config{{volume / 32, volume / 8, slices / slices_each}, {32, 8}};

  // The matrices do not fit, so the angles go in two batches.
  const auto in_batches = [&] {
    constexpr unsigned batch = angle_count / 2;
    for (unsigned first = 0; first < angle_count; first += batch) {
      must(cudaMemcpyToSymbolAsync(by_hand::symbol, &views[first], batch * sizeof(matrix)));
      by_hand::in_symbol<back_project, span<const matrix>>
          <<<config.grid, config.block>>>(batch, in + first * view_pixels, out, first > 0);
    }
  };
  const by_hand::places<back_project, matrix> hand{views, config.grid, config.block};
  const std::vector<launcher> all{{"hand_constant", in_batches},
                                  hand.shared(in, out, false),
                                  hand.global(in, out, false),
                                  plain<back_project>(config, table{views}, in, out, false),
                                  knowing<back_project>(config, table{views}, in, out, false),
                                  tuning<back_project>(config, table{views}, in, out, false)};
  compare_kernels(in_turn, all, output, voxel_count,
                  [&](const std::string& name, const std::vector<float>& result) {
                    std::vector<float> actual;
                    std::vector<float> expected;
                    for (std::size_t voxel = 0; voxel < voxel_count; voxel += 997) {
                      const auto coordinate = [&](std::size_t stride) {
                        const std::size_t index = voxel / stride % volume;
                        return static_cast<float>(index);
                      };
                      double sum = 0;
                      for (std::size_t angle = 0; angle < angle_count; ++angle) {
                        sum += sample(views[angle], &pixels[angle * view_pixels], coordinate(1),
                                      coordinate(volume), coordinate(std::size_t{volume} * volume));
                      }
                      actual.push_back(result[voxel]);
                      expected.push_back(static_cast<float>(sum));
                    }
                    expect_close(name, actual, expected, 1e-3F);
                  });
}

[[maybe_unused]] const bool added = add_case("workload/back-projection", run, 5);

}  // namespace
}  // namespace bench
