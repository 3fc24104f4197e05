#pragma once

#include <driver_types.h>
#include <vector_types.h>

#include <cstddef>
#include <initializer_list>
#include <span>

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

  template <class Stream, class Default = detail::default_stream>
    requires requires(const Stream& stream) { static_cast<cudaStream_t>(stream.get()); }
  stream_handle(const Stream& stream)
      : stream_{stream.get() == nullptr ? Default::stream() : stream.get()} {}

  [[nodiscard]] cudaStream_t get() const { return stream_; }

 private:
  cudaStream_t stream_;
};

/// Launch attributes, as `{first, second}` or any contiguous range. It does not own them.
class launch_attributes {
 public:
  launch_attributes() = default;
  launch_attributes(std::initializer_list<cudaLaunchAttribute> list) : each_{list} {}

  template <std::convertible_to<std::span<const cudaLaunchAttribute>> Range>
  launch_attributes(const Range& range) : each_{range} {}

  [[nodiscard]] std::span<const cudaLaunchAttribute> get() const { return each_; }

 private:
  std::span<const cudaLaunchAttribute> each_;
};

/// What goes between `<<<` and `>>>`, and the attributes of `cudaLaunchKernelEx`.
struct launch_config {
  dim3 grid;
  dim3 block;
  stream_handle stream = nullptr;
  std::size_t shared_bytes = 0;
  launch_attributes attributes = {};
};

}  // namespace constmem
