// Built with CONSTMEM_CHECKED, and with no baking.

#include <cstdio>

#include "cuda/checker.cuh"
#include "cuda/fixture.hpp"

namespace checked_test {

using constmem::table;
using checked = gpu_test;

struct lists {
  constmem::vector<int> values;
};
CONSTMEM_GLOBAL_ARRAY(int, numbers);

__global__ void read_constant(constmem::constant_span<int> values, int at, int* out) {
  *out = values[at];
}
__global__ void read_global(int at, int* out) { *out = numbers[at]; }
__device__ void read_span(cuda::std::span<const int> values, int at, int* out) {
  *out = values[at];
}
__device__ void read_record(const lists& record, int at, int* out) { *out = record.values[at]; }

/// `run(1, out)` is fine, and `run(2, out)` must stop the kernel with this report.
template <class Run>
void expect_report(const char* report, Run run) {
  const auto in_child = [&] {
    const device_array<int> out{1};
    run(1, out.get());
    if (out.read().front() != 8) std::exit(2);
    dup2(STDERR_FILENO, STDOUT_FILENO);
    run(2, out.get());
    const bool stopped = cudaDeviceSynchronize() != cudaSuccess;
    static_cast<void>(std::fflush(stdout));
    std::_Exit(stopped ? 0 : 1);
  };
  EXPECT_EXIT(in_child(), testing::ExitedWithCode(0), report);
}

TEST_F(checked, reports_an_index_out_of_bounds) {
  const table values{7, 8};
  expect_report("out of bounds in a constant_span", [&](int at, int* out) {
    constmem::launch(read_constant, {1, 1}, values, at, out);
  });
  expect_report("out of bounds in a constmem::vector", [](int at, int* out) {
    constmem::launch<read_record>({1, 1}, constmem::record<lists>{{{7, 8}}}, at, out);
  });
  expect_report("out of bounds in a global array", [](int at, int* out) {
    numbers.assign({7, 8});
    read_global<<<1, 1>>>(at, out);
  });
}

TEST_F(checked, turns_on_the_checks_of_the_standard_span) {
  if (CCCL_VERSION < 2'008'000) GTEST_SKIP() << "this toolkit has no CCCL_ENABLE_ASSERTIONS";
  expect_report("span.*out of", [](int at, int* out) {
    constmem::launch<read_span>({1, 1}, table{7, 8}, at, out);
  });
}

TEST_F(checked, reports_a_view_used_after_its_lease) {
  expect_report("after its lease", [](int round, int* out) {
    constmem::lease held{table{7, 8}};
    const constmem::constant_span<int> view = held.view();
    if (round == 2) held.release();
    read_constant<<<1, 1>>>(view, 1, out);
  });
}

TEST_F(checked, baking_without_the_cmake_line_says_to_add_it) {
  EXPECT_THAT(
      [] {
        constmem::launch<read_span>({1, 1}, constmem::placed<constmem::place::baked>(table{1}), 0,
                                    nullptr);
      },
      fails_with("constmem_enable_baking"));
}

}  // namespace checked_test
