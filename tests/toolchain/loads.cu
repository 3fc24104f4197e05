// A run-time index into a table of 1 KiB, flat and inside a record, in the places that PLACE names.

#include <constmem/constmem.cuh>

#ifndef PLACE
#define PLACE constant, parameter, shared, global
#endif

struct nested {
  constmem::vector<double> values;
  constmem::vector<float> terms;
};

// Only the tables are read as doubles, so each such load in the PTX is one of theirs.
__device__ void look_up(cuda::std::span<const double, 128> flat, const nested& record,
                        double* out) {
  out[threadIdx.x] = flat[threadIdx.x] * record.values[blockIdx.x];
}

__device__ void add_up(const nested& record, float* out) {
  float sum = 0;
  for (int k = 0; k < static_cast<int>(record.terms.size()); ++k) sum += record.terms[k];
  out[threadIdx.x] = sum;
}

void run(const constmem::record<nested>& record, float* out) {
  using enum constmem::place;
  constmem::launch<add_up>({1, 128}, constmem::placed<PLACE>(record), out);
}

void run(const constmem::table<double>& flat, const constmem::record<nested>& record, double* out) {
  using enum constmem::place;
  constmem::launch<look_up>({1, 128}, constmem::placed<PLACE>(flat),
                            constmem::placed<PLACE>(record), out);
}
