// Particle transport. At each step a particle looks up the material of its cell, which differs
// from thread to thread, and scans every detector, as all threads do together.

#define SYMBOL_BYTES 16384
#include "by_hand.cuh"

namespace bench {
namespace {

constexpr int particle_count = 1 << 19;
constexpr int most_detectors = 32;
constexpr int most_materials = 1024;

struct alignas(8) material {
  float step_length;
  float survival;
};

struct alignas(16) detector {
  float x, y, z;
  float radius_squared;
};

struct scene {
  int steps;
  constmem::vector<detector> detectors;
  constmem::vector<material> materials;
};

/// The same for a `__constant__` symbol, which needs room for the most that there may be.
template <class T, int Capacity>
struct alignas(16) bounded {
  T items[Capacity];
  unsigned count;

  [[nodiscard]] __host__ __device__ unsigned size() const { return count; }
  __host__ __device__ const T& operator[](unsigned index) const { return items[index]; }
};

struct flat_scene {
  int steps;
  bounded<detector, most_detectors> detectors;
  bounded<material, most_materials> materials;
};

/// The weight that one particle leaves in the detectors. The fused operations are spelled out, so
/// that the CPU follows the same path.
template <class Scene>
__host__ __device__ float follow(const Scene& world, unsigned particle) {
  unsigned state = particle * 2654435761U + 1;
  const auto direction = [&] {
    state = state * 1664525U + 1013904223U;
    return static_cast<float>(static_cast<int>(state) >> 8) * 0x1p-23F;
  };
  float3 at{0, 0, 0};
  float weight = 1;
  float deposited = 0;
  for (int step = 0; step < world.steps; ++step) {
    const auto cell = [](float position) {
      return static_cast<unsigned>(static_cast<int>(position * 64));
    };
    const unsigned hash = cell(at.x) * 73856093U ^ cell(at.y) * 19349663U ^ cell(at.z) * 83492791U;
    const material here =
        world.materials[(hash >> 16) * static_cast<unsigned>(world.materials.size()) >> 16];
    at.x = fmaf(direction(), here.step_length, at.x);
    at.y = fmaf(direction(), here.step_length, at.y);
    at.z = fmaf(direction(), here.step_length, at.z);
    weight *= here.survival;
    for (int index = 0; index < static_cast<int>(world.detectors.size()); ++index) {
      const detector each = world.detectors[index];
      const float3 away{each.x - at.x, each.y - at.y, each.z - at.z};
      if (fmaf(away.x, away.x, fmaf(away.y, away.y, away.z * away.z)) < each.radius_squared)
        deposited += weight;
    }
  }
  return deposited;
}

__device__ void transport(const scene& world, float* deposits) {
  const unsigned particle = blockIdx.x * blockDim.x + threadIdx.x;
  deposits[particle] = follow(world, particle);
}

__device__ void transport_flat(span<const flat_scene> world, float* deposits) {
  const unsigned particle = blockIdx.x * blockDim.x + threadIdx.x;
  deposits[particle] = follow(world[0], particle);
}

void run(const compare& in_turn) {
  const std::vector<float> numbers = random_floats(4 * most_detectors + 2 * most_materials, 1);
  auto next = numbers.begin();
  scene world{16, constmem::vector<detector>(12), constmem::vector<material>(1000)};
  for (detector& each : world.detectors) each = {*next++, *next++, *next++, 0.2F + 0.1F * *next++};
  for (material& each : world.materials) each = {0.3F + 0.2F * *next++, 0.9F + 0.1F * *next++};
  std::vector<flat_scene> flat{{world.steps, {{}, 12}, {{}, 1000}}};
  std::ranges::copy(world.detectors, flat[0].detectors.items);
  std::ranges::copy(world.materials, flat[0].materials.items);

  std::vector<float> expected(4096);
  for (unsigned particle = 0; float& each : expected) each = follow(world, particle++);
  const device_array<float> output{particle_count};
  float* out = output.get();
  const constmem::launch_config config{particle_count / 256, 256};
  const constmem::record packed{world};
  const by_hand::places<transport_flat, flat_scene> hand{flat, config.grid, config.block};
  compare_kernels(in_turn,
                  {hand.constant(out), hand.parameter<sizeof(flat_scene)>(out), hand.shared(out),
                   hand.global(out), plain<transport>(config, packed, out),
                   knowing<transport>(config, packed, out), tuning<transport>(config, packed, out)},
                  output, particle_count, [&](const std::string& name, std::vector<float> result) {
                    result.resize(expected.size());
                    expect_close(name, result, expected);
                  });
}

[[maybe_unused]] const bool added = add_case("workload/transport", run);

}  // namespace
}  // namespace bench
