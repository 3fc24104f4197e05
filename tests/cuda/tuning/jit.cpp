// Built without nvcc and without the CUDA runtime.

#include <constmem/cuda/jit.hpp>

#include "cuda/driver_api.hpp"
#include "support/errors.hpp"
#include "support/places.hpp"
#include "support/rebuilds.hpp"
#include "support/scratch_directory.hpp"

namespace constmem {
namespace {

class jit_program : public testing::Test {
 protected:
  void SetUp() override {
    CUcontext context = nullptr;
    try {
      if (driver_library() == nullptr) GTEST_SKIP() << "no driver";
      DRIVER(cuInit, 0U);
    } catch (const std::exception& failure) {
      GTEST_SKIP() << failure.what();
    }
    DRIVER(cuDevicePrimaryCtxRetain, &context, 0);
    DRIVER(cuCtxSetCurrent, context);
    DRIVER(cuMemAlloc, &out, sizeof(float));
  }

  [[nodiscard]] float result() const {
    float value = 0;
    DRIVER(cuMemcpyDtoH, &value, out, sizeof value);
    DRIVER(cuMemsetD32, out, 0U, std::size_t{1});
    return value;
  }

  CUdeviceptr out = 0;
};

struct model {
  int offset;
  vector<float> weights;
};

TEST_F(jit_program, runs_templates_with_headers_and_options_in_every_place) {
  const jit::program program{
      R"(
    #include <cuda/std/mdspan>
    #include <cuda/std/span>
    #include "model.h"
    namespace filters {
    template <class T, int Side>
    __global__ void __launch_bounds__(32) sum(cuda::std::span<const T, Side> taps, const model& more,
        cuda::std::mdspan<const int, cuda::std::dextents<int, 2>> matrix, double scale, T* __restrict__ out) {
      *out = (taps[Side - 1] + more.weights.back() + more.offset + matrix(1, 0) + BONUS) * scale;
    }
    })",
      {{"-DBONUS=10000"},
       {{"model.h", "struct model { int offset; constmem::vector<float> weights; };"}}}};
  const jit::kernel kernel = program.kernel("filters::sum<float, 3>");
  const record<model> more{{20, {0, 300}}};
  const table<int, 2> matrix{{0, 0, 4000, 0}, {2, 2}};
  in_each_cuda_place([&](auto where) {
    launch(kernel, {1, 1}, placed<where()>(table{0.0F, 0.0F, 1.0F}), placed<where()>(more),
           placed<where()>(matrix), 2, out);
    EXPECT_EQ(result(), 2 * 14'321);
  });
  launch(kernel, {1, 1}, table{0.0F, 0.0F, 1.0F}, more, matrix, 1.0, out);
  EXPECT_EQ(result(), 14'321);
  EXPECT_THAT([&] { launch(kernel, {1, 1}, table{1.0F}, more, matrix, 1.0, out); },
              fails_with("static extent 0 is 3"));
}

TEST_F(jit_program, is_built_again_when_any_input_changes_and_only_then) {
  const scratch_directory folder;
  const auto run = [&](const std::string& constant, const std::string& option, float value) {
    const auto file = folder.write(
        "kernel.cu",
        "\xEF\xBB\xBF#include \"part.h\"\r\n__device__ void run(const float* t, float* out) {"
        " *out = PART + OPTION + t[0] + " +
            constant + "; }");
    launch(jit::program::from_file(file, {{"-DOPTION=" + option}}).kernel("run"), {1, 1},
           placed<place::baked>(table{value}), out);
    return result();
  };
  expect_a_rebuild_for_each_change(folder, run);
  EXPECT_THAT([&] { return jit::program::from_file(folder.path / "missing.cu"); },
              fails_with("missing.cu", "No such file"));
}

}  // namespace
}  // namespace constmem
