#pragma once

// The baselines: each place as an expert writes it, around the same device function that the
// library is given. The including file defines SYMBOL_BYTES, and may give every variant the same
// LAUNCH_BOUNDS.

#include <cstring>

#include "timing.cuh"

#ifndef LAUNCH_BOUNDS
#define LAUNCH_BOUNDS 0, 0
#endif

namespace bench::by_hand {
namespace {  // Each file has a symbol of its own, so nothing here may be shared between files.

__constant__ uint4 symbol[SYMBOL_BYTES / sizeof(uint4)];

template <std::size_t Bytes>
struct parameters {
  uint4 words[Bytes / sizeof(uint4)];
};

template <class View>
__device__ View view_of(const void* first, unsigned count) {
  const auto* data = static_cast<typename View::element_type*>(first);
  if constexpr (is_square<View>) {
    return View(data, static_cast<int>(count), static_cast<int>(count));
  } else {
    return View(data, count);
  }
}

template <auto Work, class View, class... Arguments>
__global__ void __launch_bounds__(LAUNCH_BOUNDS) in_symbol(unsigned count, Arguments... arguments) {
  Work(view_of<View>(symbol, count), arguments...);
}

template <auto Work, class View, std::size_t Bytes, class... Arguments>
__global__ void __launch_bounds__(LAUNCH_BOUNDS)
    in_parameter(const __grid_constant__ parameters<Bytes> values, unsigned count,
                 Arguments... arguments) {
  Work(view_of<View>(values.words, count), arguments...);
}

template <auto Work, class View, class... Arguments>
__global__ void __launch_bounds__(LAUNCH_BOUNDS)
    in_global(const uint4* __restrict__ values, unsigned count, Arguments... arguments) {
  Work(view_of<View>(__builtin_assume_aligned(values, sizeof(uint4)), count), arguments...);
}

template <auto Work, class View, class... Arguments>
__global__ void __launch_bounds__(LAUNCH_BOUNDS)
    in_shared(const uint4* __restrict__ values, unsigned words, unsigned count,
              Arguments... arguments) {
  extern __shared__ uint4 staged[];
#pragma unroll 1
  for (unsigned i = threadIdx.y * blockDim.x + threadIdx.x; i < words; i += blockDim.x * blockDim.y)
    staged[i] = values[i];
  __syncthreads();
  Work(view_of<View>(staged, count), arguments...);
}

/// Launchers for one table of `Work`'s, which has been put in each place beforehand.
template <auto Work, class T, class View = span<const T>>
class places {
 public:
  places(const std::vector<T>& values, dim3 grid, dim3 block)
      : grid_{grid},
        block_{block},
        count_{extent_for<View>(values)},
        words_((values.size() * sizeof(T) + sizeof(uint4) - 1) / sizeof(uint4)),
        on_device_{words_.size()} {
    std::memcpy(words_.data(), values.data(), values.size() * sizeof(T));
    on_device_.assign(words_);
  }

  template <class... Arguments>
  launcher constant(Arguments... arguments) const {
    must(cudaMemcpyToSymbol(symbol, words_.data(), bytes()));
    return {"hand_constant",
            [=, this] { in_symbol<Work, View><<<grid_, block_>>>(count_, arguments...); }};
  }

  template <std::size_t Bytes, class... Arguments>
  launcher parameter(Arguments... arguments) const {
    parameters<Bytes> values{};
    if (bytes() > Bytes) throw std::logic_error{"the table does not fit the parameters"};
    std::ranges::copy(words_, values.words);
    return {"hand_parameter", [=, this] {
              in_parameter<Work, View><<<grid_, block_>>>(values, count_, arguments...);
            }};
  }

  template <class... Arguments>
  launcher global(Arguments... arguments) const {
    return {"hand_global", [=, this] {
              in_global<Work, View><<<grid_, block_>>>(on_device_.get(), count_, arguments...);
            }};
  }

  template <class... Arguments>
  launcher shared(Arguments... arguments) const {
    const auto kernel = in_shared<Work, View, Arguments...>;
    must(cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize,
                              static_cast<int>(bytes())));
    const auto words = static_cast<unsigned>(words_.size());
    return {"hand_shared", [=, this] {
              kernel<<<grid_, block_, bytes()>>>(on_device_.get(), words, count_, arguments...);
            }};
  }

 private:
  [[nodiscard]] std::size_t bytes() const { return words_.size() * sizeof(uint4); }

  dim3 grid_;
  dim3 block_;
  unsigned count_;
  std::vector<uint4> words_;
  device_array<uint4> on_device_;
};

}  // namespace
}  // namespace bench::by_hand

namespace bench {
namespace {

/// The library's launcher for a table, or a record, in one place.
template <auto Work, place Where, class Table, class... Arguments>
launcher in_place(const constmem::launch_config& config, const Table& values,
                  const Arguments&... arguments) {
  return {constmem::name_of(Where), [=] {
            constmem::launch<Work, constmem::bounds{LAUNCH_BOUNDS}>(config, placed<Where>(values),
                                                                    arguments...);
          }};
}

template <auto Work, class Table, class... Arguments>
launcher tuning(const constmem::launch_config& config, const Table& values,
                const Arguments&... arguments) {
  static constexpr constmem::bounds limits{LAUNCH_BOUNDS};
  return {"tuned", [=] { constmem::launch<Work, limits>(config, tuned(values), arguments...); },
          [=] { constmem::tune<Work, limits>(config, tuned(values), arguments...); }};
}

/// With its values compiled in, or if they are too many its extents.
template <auto Work, class Table, class... Arguments>
launcher knowing(const constmem::launch_config& config, const Table& values,
                 const Arguments&... arguments) {
  static constexpr constmem::bounds limits{LAUNCH_BOUNDS};
  const bool bakes = values.snapshot().bytes <= std::size_t{64} << 10;
  return {"known", [=] {
            bakes ? constmem::launch<Work, limits>(config, known(values), arguments...)
                  : constmem::launch<Work, limits>(config, known_extents(values), arguments...);
          }};
}

template <auto Work, class Table, class... Arguments>
launcher plain(const constmem::launch_config& config, const Table& values,
               const Arguments&... arguments) {
  return {"plain", [=] {
            constmem::launch<Work, constmem::bounds{LAUNCH_BOUNDS}>(config, values, arguments...);
          }};
}

}  // namespace
}  // namespace bench
