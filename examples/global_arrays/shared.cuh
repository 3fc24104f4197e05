#pragma once

#include <constmem/constmem.cuh>

struct mesh {
  constmem::vector<float> heights;
  constmem::vector<int> neighbours;
};

CONSTMEM_GLOBAL_ARRAY(float, slopes);
CONSTMEM_GLOBAL_RECORD(mesh, terrain);

__global__ void double_slopes();
