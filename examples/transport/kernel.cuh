#pragma once

// Monte Carlo transport of light through a block of voxels. It reads `c_config` and `c_materials`
// by name, which the including file declares, and knows nothing of constmem.
//
// A packet flies an exponentially distributed distance, deposits the absorbed share of its weight,
// and turns by an angle from the Henyey-Greenstein distribution. Flights are sampled against the
// largest extinction of any material, and a collision is then real with the ratio of the local
// extinction to that one, so no voxel's wall has to be found.

#include <curand_kernel.h>

#include "model.hpp"

namespace transport {

// NOLINTBEGIN(misc-definitions-in-headers): one file of each program includes it.

__device__ unsigned long long collisions;

using random_state = curandStatePhilox4_32_10_t;

struct packet {
  float3 position;
  float3 direction;
  float weight;
  float path;
};

constexpr float two_pi = 6.2831853F;

__device__ float3 direction_from(float cosine, float turn) {
  const float sine = sqrtf(fmaxf(1 - cosine * cosine, 0));
  return {sine * __cosf(two_pi * turn), sine * __sinf(two_pi * turn), cosine};
}

__device__ packet emit(float4 draws) {
  const float side = static_cast<float>(c_config.side);
  packet born{{side / 2, side / 2, 0}, {0, 0, 1}, 1, 0};
  if (c_config.source == source_kind::plane) born.position = {side * draws.x, side * draws.y, 0};
  if (c_config.source == source_kind::diffuse)
    born.direction = direction_from(sqrtf(draws.z), draws.w);
  return born;
}

__device__ void fly(packet& moving, float draw) {
  const float distance = -__logf(draw) / c_config.most_extinction;
  moving.position.x += distance * moving.direction.x;
  moving.position.y += distance * moving.direction.y;
  moving.position.z += distance * moving.direction.z;
  moving.path += distance;
}

__device__ float wrapped(float coordinate) {
  const float side = static_cast<float>(c_config.side);
  return c_config.is_periodic ? coordinate - side * floorf(coordinate / side) : coordinate;
}

__device__ float reflectance(float cosine) {
  const float index = c_config.refractive_index;
  const float squared = 1 - index * index * (1 - cosine * cosine);
  if (squared <= 0) return 1;
  const float outside = sqrtf(squared);
  const float across = (index * cosine - outside) / (index * cosine + outside);
  const float along = (cosine - index * outside) / (cosine + index * outside);
  return (across * across + along * along) / 2;
}

__device__ bool stays_inside(packet& moving, float draw) {
  float3& at = moving.position;
  at = {wrapped(at.x), wrapped(at.y), at.z};
  if (at.z < 0 && c_config.reflects && draw < reflectance(-moving.direction.z)) {
    at.z = -at.z;
    moving.direction.z = -moving.direction.z;
  }
  return fminf(fminf(at.x, at.y), at.z) >= 0 &&
         fmaxf(fmaxf(at.x, at.y), at.z) < static_cast<float>(c_config.side);
}

__device__ const material& material_at(const unsigned char* labels, float3 at) {
  const int row = static_cast<int>(at.z) * c_config.side + static_cast<int>(at.y);
  return c_materials[labels[row * c_config.side + static_cast<int>(at.x)] % c_config.materials];
}

__device__ float scattering_cosine(const material& local, float draw) {
  const float g = local.anisotropy;
  if (c_config.is_isotropic || g == 0) return 2 * draw - 1;
  const float ratio = (1 - g * g) / (1 - g + 2 * g * draw);
  return (1 + g * g - ratio * ratio) / (2 * g);
}

/// Takes `turned`, which is relative to the direction of flight, into the block's own frame.
__device__ float3 rotated(float3 axis, float3 turned) {
  const float sign = copysignf(1, axis.z);
  const float a = -1 / (sign + axis.z);
  const float b = axis.x * axis.y * a;
  return {turned.x * (1 + sign * axis.x * axis.x * a) + turned.y * b + turned.z * axis.x,
          turned.x * sign * b + turned.y * (sign + axis.y * axis.y * a) + turned.z * axis.y,
          -turned.x * sign * axis.x - turned.y * axis.y + turned.z * axis.z};
}

__device__ int bin_of(const packet& moving) {
  const float measure = c_config.bins_by_path
                            ? moving.path / c_config.longest_path
                            : moving.position.z / static_cast<float>(c_config.side);
  return min(static_cast<int>(measure * bins), bins - 1);
}

__device__ void deposit(packet& moving, const material& local, unsigned* tally) {
  const float lost = moving.weight * local.absorption / (local.absorption + local.scattering);
  const float scored = c_config.scores_fluence ? lost / local.absorption : lost * local.yield;
  atomicAdd(&tally[bin_of(moving)], __float2uint_rn(scored * tally_scale));
  moving.weight -= lost;
}

__device__ bool survives(packet& moving, float draw) {
  if (c_config.limits_path && moving.path > c_config.longest_path) return false;
  if (moving.weight > c_config.least_weight) return true;
  moving.weight *= 10;
  return c_config.plays_roulette && draw < 0.1F;
}

/// False once the packet has left or died.
__device__ bool step(packet& moving, float4 draws, const unsigned char* labels, unsigned* tally,
                     unsigned& count) {
  fly(moving, draws.x);
  if (!stays_inside(moving, draws.z)) return false;
  const material& local = material_at(labels, moving.position);
  const float extinction = local.absorption + local.scattering;
  if (draws.y * c_config.most_extinction > extinction) return true;
  ++count;
  deposit(moving, local, tally);
  moving.direction =
      rotated(moving.direction, direction_from(scattering_cosine(local, draws.z), draws.w));
  return survives(moving, draws.y * c_config.most_extinction / extinction);
}

__global__ void simulate(const unsigned char* labels, float* profile) {
  __shared__ unsigned tally[bins];
  if (threadIdx.x < bins) tally[threadIdx.x] = 0;
  __syncthreads();

  random_state random;
  curand_init(c_config.seed, blockIdx.x * blockDim.x + threadIdx.x, 0, &random);
  packet moving = emit(curand_uniform4(&random));
  unsigned count = 0;
  for (int each = 0; each < c_config.steps; ++each) {
    if (!step(moving, curand_uniform4(&random), labels, tally, count))
      moving = emit(curand_uniform4(&random));
  }
  atomicAdd(&collisions, count);

  __syncthreads();
  if (threadIdx.x < bins)
    atomicAdd(&profile[threadIdx.x], static_cast<float>(tally[threadIdx.x]) / tally_scale);
}

// NOLINTEND(misc-definitions-in-headers)

}  // namespace transport
