// How do I put a struct with two arrays of run-time length in constant memory?
// Give it constmem::vector members, and make it a record.

#include <constmem/constmem.cuh>

#include "example.cuh"

struct filter {
  constmem::vector<int> file_ids;
  constmem::vector<int> name_ids;
};

__host__ __device__ bool contains(const constmem::vector<int>& ids, int wanted) {
  bool found = false;
  for (const int id : ids) found = found || id == wanted;
  return found;
}

__global__ void match(constmem::constant_ref<filter> wanted, int* matches) {
  const int id = static_cast<int>(threadIdx.x);
  matches[id] = contains(wanted->file_ids, id) && contains(wanted->name_ids, 10 * id) ? 1 : 0;
}

int main() {
  return run([] {
    filter chosen{.file_ids = {1, 3}, .name_ids = {0, 10}};
    chosen.name_ids.push_back(30);

    const constmem::record<filter> packed{chosen};
    const results<int> matches{4};
    constmem::launch(match, {1, 4}, packed, matches.get());
    return matches.read() == std::vector{0, 1, 0, 1};
  });
}
