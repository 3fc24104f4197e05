// A simulation as it is usually written. `diff before.cu after.cu` shows its port.

#include <constmem/constmem.cuh>

#include "model.hpp"

CONSTMEM_CONSTANT transport::config c_config;
CONSTMEM_CONSTANT transport::material c_materials[transport::most_materials];

#include "driver.cuh"

static void run_once(const transport::config& config,
                     const std::vector<transport::material>& materials, const unsigned char* labels,
                     float* profile) {
  constmem::launch(transport::simulate, {transport::blocks, transport::threads},
                   constmem::bind(c_config, constmem::tuned(config)),
                   constmem::bind(c_materials, tuned(constmem::table{materials})), labels, profile);
}

int main() {
  return run([] { return transport::try_many_seeds(run_once); });
}
