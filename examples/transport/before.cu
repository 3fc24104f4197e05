// A simulation as it is usually written. `diff before.cu after.cu` shows its port.

#include "model.hpp"

__constant__ transport::config c_config;
__constant__ transport::material c_materials[transport::most_materials];

#include "driver.cuh"

static void run_once(const transport::config& config,
                     const std::vector<transport::material>& materials, const unsigned char* labels,
                     float* profile) {
  check(cudaMemcpyToSymbol(c_config, &config, sizeof config));
  check(cudaMemcpyToSymbol(c_materials, materials.data(), materials.size() * sizeof materials[0]));
  transport::simulate<<<transport::blocks, transport::threads>>>(labels, profile);
}

int main() {
  return run([] { return transport::try_many_seeds(run_once); });
}
