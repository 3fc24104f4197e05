#pragma once

#include <constmem/constmem.cuh>

__global__ void scale(constmem::constant_span<float> factors, float* out);
