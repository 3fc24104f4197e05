// How do I pass constant memory as a kernel argument, with no global, to a kernel in another file?
// Take a constant_span, and launch with a table or with a lease's view.

#include "../example.cuh"
#include "scale.cuh"

int main() {
  return run([] {
    constmem::table factors{2.0F, 3.0F};
    const results<float> first{3};
    constmem::launch(scale, {1, 3}, factors, first.get());

    factors.assign({2.0F, 3.0F, 0.5F});  // The launch above keeps its two.
    const results<float> second{3};
    const constmem::lease held{factors};
    scale<<<1, 3>>>(held.view(), second.get());

    return first.read() == std::vector{0.0F, 6.0F, 12.0F} &&
           second.read() == std::vector{0.0F, 3.0F, 6.0F};
  });
}
