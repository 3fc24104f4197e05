#pragma once

#include <constmem/constmem.cuh>

#include <algorithm>
#include <barrier>
#include <cmath>
#include <memory>
#include <thread>

#include "cuda/gpu_test.hpp"
#include "harness.hpp"

namespace bench {

using constmem::place;
using constmem::placed;
using constmem::table;
using cuda::std::span;

/// The taps of a square filter.
template <std::size_t Side = cuda::std::dynamic_extent>
using square = cuda::std::mdspan<const float, cuda::std::extents<int, Side, Side>>;

template <class View>
inline constexpr bool is_square = requires { View::rank(); };

/// A size that is compiled in.
template <int Size>
struct fixed {
  __host__ __device__ constexpr operator int() const { return Size; }
};

/// A loop as a user writes it, and as an expert does who knows its length.
template <class Body>
__device__ void repeat(int size, Body body) {
  for (int index = 0; index < size; ++index) body(index);
}
template <int Size, class Body>
__device__ void repeat(fixed<Size> /*size*/, Body body) {
#pragma unroll
  for (int index = 0; index < Size; ++index) body(index);
}

/// A loop along one side of the filter.
template <class Taps, class Body>
__device__ void along(Taps taps, Body body) {
  if constexpr (Taps::rank_dynamic() == 0) {
    repeat(fixed<static_cast<int>(Taps::static_extent(0))>{}, body);
  } else {
    repeat(taps.extent(0), body);
  }
}

/// The number of elements in a span of these values, or the side of a square.
template <class View, class T>
unsigned extent_for(const std::vector<T>& values) {
  return static_cast<unsigned>(is_square<View> ? std::lround(std::sqrt(values.size()))
                                               : std::ssize(values));
}

template <class View, class T>
auto table_for(const std::vector<T>& values) {
  if constexpr (is_square<View>) {
    return table<T, 2>{values, {extent_for<View>(values), extent_for<View>(values)}};
  } else {
    return table<T>{values};
  }
}

/// One way to launch a piece of work on the default stream.
struct launcher {
  [[nodiscard]] launcher named(std::string other) const {
    return {std::move(other), launch, prepare};
  }

  std::string name;
  std::function<void()> launch;
  std::function<void()> prepare = [] {};
};

/// The device's time for each of `count` launches in a row.
inline double device_microseconds(const std::function<void()>& launch, int count) {
  cudaEvent_t start = nullptr;
  cudaEvent_t stop = nullptr;
  must(cudaEventCreate(&start));
  must(cudaEventCreate(&stop));
  launch();  // So that the first timed launch does not find the device idle.
  must(cudaEventRecord(start));
  for (int each = 0; each < count; ++each) launch();
  must(cudaEventRecord(stop));
  must(cudaEventSynchronize(stop));
  must(cudaGetLastError());
  float milliseconds = 0;
  must(cudaEventElapsedTime(&milliseconds, start, stop));
  must(cudaEventDestroy(start));
  must(cudaEventDestroy(stop));
  return 1000.0 * milliseconds / count;
}

/// A tuned launch with new values each time, which is timed once it has settled.
inline launcher settling(const std::string& name, const std::function<void()>& launch) {
  return {name, launch, [=] { settle([&] { device_microseconds(launch, 20); }); }};
}

/// Runs each launcher into a poisoned `out`, has `check(name, values)` look at that, and then times
/// them all.
template <class Check>
void compare_kernels(const compare& in_turn, const std::vector<launcher>& launchers,
                     const device_array<float>& out, std::size_t out_count, Check check) {
  std::vector<variant> variants;
  for (const launcher& each : launchers) {
    each.prepare();
    must(cudaMemset(out.get(), 0xff, out_count * sizeof(float)));
    each.launch();
    check(each.name, out.read());
    const int count =
        std::clamp(static_cast<int>(1500 / device_microseconds(each.launch, 1)), 1, 300);
    variants.push_back(
        {each.name, [&each, count] { return device_microseconds(each.launch, count); }});
  }
  in_turn(variants);
}

/// The same, where each must agree with the first.
inline void compare_kernels(const compare& in_turn, const std::vector<launcher>& launchers,
                            const device_array<float>& out, std::size_t out_count) {
  std::vector<float> first;
  compare_kernels(in_turn, launchers, out, out_count,
                  [&](const std::string& name, const std::vector<float>& values) {
                    if (first.empty()) first = values;
                    expect_close(name, values, first);
                  });
}

/// Wall time for each of `rounds` calls of `request(thread, round, stream)` on every stream's
/// thread.
template <class Request>
double threaded_microseconds(const std::vector<owned_stream>& streams, int rounds,
                             Request request) {
  const int count = static_cast<int>(streams.size());
  if (count == 1) {  // A new thread would land on another core each time, which is noise.
    return host_microseconds(
        [&] {
          for (int round = 0; round < rounds; ++round) request(0, round, streams.front().get());
          streams.front().finish();
        },
        rounds);
  }
  std::barrier gate{count + 1};
  std::vector<std::jthread> threads;
  threads.reserve(streams.size());
  for (int thread = 0; thread < count; ++thread) {
    threads.emplace_back([&, thread] {
      const owned_stream& own = streams[static_cast<std::size_t>(thread)];
      must(cudaSetDevice(0));
      gate.arrive_and_wait();
      for (int round = 0; round < rounds; ++round) request(thread, round, own.get());
      own.finish();
      gate.arrive_and_wait();
    });
  }
  gate.arrive_and_wait();
  return host_microseconds([&] { gate.arrive_and_wait(); }, rounds * count);
}

}  // namespace bench
