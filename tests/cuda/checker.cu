#include <constmem/cuda/jit.hpp>

#include "cuda/checker.cuh"

namespace checker {

using constmem::place;
using constmem::placed;
using promises::expectation;
using promises::tally;

namespace {

__constant__ int own_symbol[symbol_bytes / sizeof(int)];

__global__ void of_symbol(expectation expected, tally* counts, int spin) {
  wait_for(spin);
  check(own_symbol, -1, expected, counts);
}

__global__ void of_constant_span(constmem::constant_span<int> values, expectation expected,
                                 tally* counts, int spin) {
  of_span(values, expected, counts, spin);
}

__global__ void of_pointer(const int* values, expectation expected, tally* counts, int spin) {
  wait_for(spin);
  check(values, -1, expected, counts);
}

__global__ void wait_for_flag(volatile int* flag) {
  constexpr long long ten_seconds = 20'000'000'000;
  const long long until = clock64() + ten_seconds;
  while (*flag == 0) {
    if (clock64() > until) *flag = -1;
  }
}

constexpr const char* run_time_source = R"(
  struct expectation { int first, count; };
  struct view {
    using element_type = const int;
    __device__ view(const int* first, unsigned count) : data{first}, size{static_cast<int>(count)} {}
    const int* data;
    int size;
  };
  __global__ void check(view values, expectation expected, unsigned* counts, int spin) {
    for (const long long until = clock64() + spin; clock64() < until;) {}
    if (expected.first < 0) expected = {values.data[0], values.data[0] % 200 + 1};
    bool bad = values.size != expected.count;
    for (int i = threadIdx.x; !bad && i < expected.count; i += blockDim.x) bad = values.data[i] != expected.first + i;
    bad = __syncthreads_or(bad);
    if (threadIdx.x == 0) atomicAdd(counts, 1);
    if (threadIdx.x == 0 && bad) atomicAdd(counts + 1, 1);
  })";

}  // namespace

void launch(const std::string& form, cudaStream_t stream, const promises::numbers& table,
            expectation expected, tally* counts, int spin) {
  const constmem::launch_config config{1, threads, stream};
  const auto run = [&](const auto& values) {
    constmem::launch<of_span>(config, values, expected, counts, spin);
  };
  if (form == "plain") return run(table);
  if (form == "choice") return run(placed<place::global, place::shared, place::parameter>(table));
  if (form == "tuned") return run(constmem::tuned(table));
  if (form == "known_extents") return run(constmem::known_extents(table));
  if (form == "pointer_kernel")
    return constmem::launch(of_pointer, config, table, expected, counts, spin);
  if (form == "constant") return run(placed<place::constant>(table));
  if (form == "parameter") return run(placed<place::parameter>(table));
  if (form == "shared") return run(placed<place::shared>(table));
  if (form == "global") return run(placed<place::global>(table));
  if (form == "baked") return run(placed<place::baked>(table));
  if (form == "kernel")
    return constmem::launch(of_constant_span, config, table, expected, counts, spin);
  if (form == "bind")
    return constmem::launch(of_symbol, config, constmem::bind(own_symbol, table), expected, counts,
                            spin);
  if (form == "lambda") {
    const auto body = [=]
        __device__(cuda::std::span<const int> values) { of_span(values, expected, counts, spin); };
    return constmem::launch(body, config, placed<place::constant, place::global>(table));
  }
  if (form == "lease") {
    const constmem::lease held{table, stream};
    of_constant_span<<<1, threads, 0, stream>>>(held.view(), expected, counts, spin);
    return must(cudaGetLastError());
  }
  static const auto run_time = constmem::jit::program{run_time_source}.kernel("check");
  if (form == "jit") return constmem::launch(run_time, config, table, expected, counts, spin);
  if (form == "jit_choice")
    return constmem::launch(run_time, config, placed<place::global, place::shared>(table), expected,
                            counts, spin);
  if (form == "jit_constant")
    return constmem::launch(run_time, config, placed<place::constant>(table), expected, counts,
                            spin);
  if (form == "jit_baked")
    return constmem::launch(run_time, config, placed<place::baked>(table), expected, counts, spin);
  throw std::logic_error{"no form is named " + form};
}

}  // namespace checker

std::vector<promises::form> promises::forms() {
  return {
      {"plain"},       {"choice"},         {"pointer_kernel"}, {"tuned"},  {"known_extents", true},
      {"constant"},    {"parameter"},      {"shared"},         {"global"}, {"kernel"},
      {"bind"},        {"lambda"},         {"lease"},          {"jit"},    {"jit_constant"},
      {"baked", true}, {"jit_baked", true}};
}

stream_pause::stream_pause() {
  void* memory = nullptr;
  must(cudaHostAlloc(&memory, sizeof(int), cudaHostAllocMapped));
  flag_ = static_cast<int*>(memory);
  *flag_ = 1;
}

stream_pause::~stream_pause() {
  *flag_ = 1;
  cudaDeviceSynchronize();
  cudaFreeHost(const_cast<int*>(flag_));
}

void stream_pause::pause(cudaStream_t stream) {
  if (is_light()) return;
  *flag_ = 0;
  checker::wait_for_flag<<<1, 1, 0, stream>>>(flag_);
  must(cudaGetLastError());
}

bool stream_pause::resume() {
  const bool in_time = *flag_ >= 0;
  *flag_ = 1;
  return in_time;
}
