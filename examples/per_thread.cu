// How does each of my host threads get its own coefficients? Each makes a table of its own, or
// takes a row of a shared one. No lock is needed either way.

#include <constmem/constmem.cuh>

#include <thread>

#include "example.cuh"

__device__ void line(cuda::std::span<const float> coefficients, float x, float* y) {
  *y = coefficients[0] * x + coefficients[1];
}

int main() {
  return run([] {
    constmem::table<float, 2> rows{std::vector(8, 0.0F), {4, 2}};
    const results<float> separate{4};
    const results<float> shared{4};

    std::vector<std::thread> threads(4);
    for (std::size_t id = 0; id < threads.size(); ++id) {
      threads[id] = std::thread{[&, id] {
        const auto slope = static_cast<float>(id);
        const constmem::launch_config config{1, 1, cudaStreamPerThread};

        const constmem::table own{slope, 1.0F};
        constmem::launch<line>(config, own, 10.0F, separate.get() + id);

        rows.update_row(id, {slope, 2.0F});
        constmem::launch<line>(config, rows.row(id), 10.0F, shared.get() + id);
      }};
    }
    for (std::thread& each : threads) each.join();
    return separate.read() == std::vector{1.0F, 11.0F, 21.0F, 31.0F} &&
           shared.read() == std::vector{2.0F, 12.0F, 22.0F, 32.0F};
  });
}
