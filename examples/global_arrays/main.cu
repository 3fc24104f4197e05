// How do I make a dynamic device array that several kernels read and write by name, and a
// read-only struct of arrays larger than 64 KiB? Declare them once in a header: see shared.cuh.

#include "../example.cuh"
#include "shared.cuh"

__global__ void find_slopes() {
  const unsigned at = blockIdx.x * blockDim.x + threadIdx.x;
  if (at < slopes.size())
    slopes[at] = terrain->heights[terrain->neighbours[at]] - terrain->heights[at];
}

int main() {
  return run([] {
    constexpr int points = 100'000;
    mesh ramp;
    for (int at = 0; at < points; ++at) {
      ramp.heights.push_back(static_cast<float>(3 * at));
      ramp.neighbours.push_back((at + 1) % points);
    }
    terrain.assign(ramp);
    slopes.resize(points - 1);

    find_slopes<<<points / 256 + 1, 256>>>();
    double_slopes<<<points / 256 + 1, 256>>>();
    return slopes.to_host() == std::vector(points - 1, 6.0F);
  });
}
