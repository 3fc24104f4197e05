#pragma once

#include <constmem/detail/ranges.hpp>

#include <driver_types.h>
#include <vector_types.h>

#include <cstddef>
#include <initializer_list>
#include <type_traits>
#include <utility>
#include <vector>

namespace constmem {
namespace detail {

// Stream 0 depends on the caller's compiler flags. A tag type in the constructor's signature keeps
// the linker from merging the two meanings.
struct legacy_default {
  static cudaStream_t stream() { return cudaStreamLegacy; }
};
struct per_thread_default {
  static cudaStream_t stream() { return cudaStreamPerThread; }
};
#ifdef CUDA_API_PER_THREAD_DEFAULT_STREAM
using default_stream = per_thread_default;
#else
using default_stream = legacy_default;
#endif

}  // namespace detail

/// A `cudaStream_t`, `CUstream` or `cuda::stream_ref`. 0 means what it does in the caller's file.
class stream_handle {
 public:
  template <class Default = detail::default_stream>
  stream_handle(cudaStream_t stream = nullptr)
      : stream_{stream == nullptr ? Default::stream() : stream} {}

  template <class Stream, class Default = detail::default_stream,
            class = decltype(static_cast<cudaStream_t>(std::declval<const Stream&>().get()))>
  stream_handle(const Stream& stream)
      : stream_{stream.get() == nullptr ? Default::stream() : stream.get()} {}

  [[nodiscard]] cudaStream_t get() const { return stream_; }

 private:
  cudaStream_t stream_;
};

/// A copy of some launch attributes, given as `{first, second}` or as any range.
class launch_attributes {
 public:
  launch_attributes() = default;
  launch_attributes(std::initializer_list<cudaLaunchAttribute> list) : each_{list} {}

  template <class Range, detail::if_range_of<const Range, cudaLaunchAttribute> = 0>
  launch_attributes(const Range& range) {
    for (const cudaLaunchAttribute& one : range) each_.push_back(one);
  }

  [[nodiscard]] const std::vector<cudaLaunchAttribute>& get() const { return each_; }

 private:
  std::vector<cudaLaunchAttribute> each_;
};

namespace detail {

/// A `dim3` from integers of any type. nvcc would call an `int` in a braced list a narrowing.
struct dimensions {
  dimensions(dim3 given = {}) : value{given} {}
  dimensions(uint3 given) : value{given} {}
  template <class X, class Y = unsigned, class Z = unsigned,
            std::enable_if_t<std::is_convertible_v<X, unsigned>, int> = 0>
  dimensions(X x, Y y = 1, Z z = 1)
      : value{static_cast<unsigned>(x), static_cast<unsigned>(y), static_cast<unsigned>(z)} {}

  dim3 value;
};

/// A size of any integer type.
struct byte_count {
  template <class Integer, std::enable_if_t<std::is_convertible_v<Integer, std::size_t>, int> = 0>
  byte_count(Integer given) : bytes{static_cast<std::size_t>(given)} {}

  std::size_t bytes;
};

}  // namespace detail

/// What goes between `<<<` and `>>>`, and the attributes of `cudaLaunchKernelEx`.
struct launch_config {
  // These are templates for the reason that `stream_handle`'s constructors are.
  template <class Default = detail::default_stream>
  launch_config(detail::dimensions blocks = {}, detail::dimensions threads = {},
                stream_handle on = Default::stream(), detail::byte_count shared = 0,
                launch_attributes others = {})
      : grid{blocks.value},
        block{threads.value},
        stream{on},
        shared_bytes{shared.bytes},
        attributes{std::move(others)} {}

  /// In the order of `<<<>>>`.
  template <class Integer, class Default = detail::default_stream,
            std::enable_if_t<std::is_integral_v<Integer>, int> = 0>
  launch_config(detail::dimensions blocks, detail::dimensions threads, Integer shared,
                stream_handle on = Default::stream(), launch_attributes others = {})
      : launch_config{blocks, threads, on, detail::byte_count{shared}, std::move(others)} {}

  dim3 grid;
  dim3 block;
  stream_handle stream;
  std::size_t shared_bytes;
  launch_attributes attributes;
};

}  // namespace constmem
