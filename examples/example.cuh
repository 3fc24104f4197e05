#pragma once

// What the CUDA examples share: error checks, and an array to receive their results.

#include <cuda_runtime.h>

#include <cstdio>
#include <stdexcept>
#include <vector>

inline void check(cudaError_t status) {
  if (status != cudaSuccess) throw std::runtime_error{cudaGetErrorString(status)};
}

template <class T>
class results {
 public:
  explicit results(std::size_t count) : count_{count} {
    check(cudaMalloc(&data_, count * sizeof(T)));
  }
  results(const results&) = delete;
  results& operator=(const results&) = delete;
  ~results() { cudaFree(data_); }

  [[nodiscard]] T* get() const { return data_; }

  [[nodiscard]] std::vector<T> read() const {
    std::vector<T> values(count_);
    check(cudaDeviceSynchronize());
    check(cudaMemcpy(values.data(), data_, count_ * sizeof(T), cudaMemcpyDeviceToHost));
    return values;
  }

 private:
  T* data_ = nullptr;
  std::size_t count_;
};

/// The exit status of an example that returns whether its results were right; 77 with no GPU.
inline int run(bool (*example)()) {
  int devices = 0;
  if (cudaGetDeviceCount(&devices) != cudaSuccess || devices == 0) {
    std::puts("no CUDA device");
    return 77;
  }
  try {
    const bool right = example();
    std::puts(right ? "right" : "wrong");
    return right ? 0 : 1;
  } catch (const std::exception& failure) {
    std::puts(failure.what());
    return 1;
  }
}
