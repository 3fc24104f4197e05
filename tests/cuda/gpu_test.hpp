#pragma once

// What every CUDA test needs. It is plain C++, so that the test framework's heavier parts can be
// too.

#include <cuda_runtime_api.h>

#include <cstdlib>
#include <stdexcept>
#include <string>
#include <vector>

#include "promises/back_end.hpp"

inline void must(cudaError_t status) {
  if (status != cudaSuccess) throw std::runtime_error{cudaGetErrorString(status)};
}

inline bool has_gpu() {
  int count = 0;
  return cudaGetDeviceCount(&count) == cudaSuccess && count > 0;
}

/// 9 for sm_90.
inline int gpu_generation() {
  int major = 0;
  must(cudaDeviceGetAttribute(&major, cudaDevAttrComputeCapabilityMajor, 0));
  return major;
}

/// Set under a sanitizer, which is slow and runs one kernel at a time.
inline bool is_light() { return std::getenv("CONSTMEM_TEST_LIGHT") != nullptr; }

template <class T>
class device_array {
 public:
  explicit device_array(const std::vector<T>& values) : size_{values.size()} {
    void* memory = nullptr;
    must(cudaMalloc(&memory, size_ * sizeof(T)));
    data_ = static_cast<T*>(memory);
    assign(values);
  }
  explicit device_array(std::size_t count) : device_array{std::vector<T>(count)} {}
  device_array(const device_array&) = delete;
  device_array& operator=(const device_array&) = delete;
  ~device_array() { cudaFree(data_); }

  [[nodiscard]] T* get() const { return data_; }

  void assign(const std::vector<T>& values) const {
    must(cudaMemcpy(data_, values.data(), size_ * sizeof(T), cudaMemcpyHostToDevice));
    must(cudaStreamSynchronize(cudaStreamLegacy));
  }

  /// After all work on the device.
  [[nodiscard]] std::vector<T> read() const {
    std::vector<T> values(size_);
    must(cudaDeviceSynchronize());
    must(cudaMemcpy(values.data(), data_, size_ * sizeof(T), cudaMemcpyDeviceToHost));
    return values;
  }

 private:
  T* data_ = nullptr;
  std::size_t size_;
};

class owned_stream {
 public:
  owned_stream() { must(cudaStreamCreateWithFlags(&stream_, cudaStreamNonBlocking)); }
  owned_stream(const owned_stream&) = delete;
  owned_stream& operator=(const owned_stream&) = delete;
  ~owned_stream() { cudaStreamDestroy(stream_); }

  [[nodiscard]] cudaStream_t get() const { return stream_; }
  void finish() const { must(cudaStreamSynchronize(stream_)); }

 private:
  cudaStream_t stream_ = nullptr;
};

/// What `record()` queues on the stream, ready to replay.
class captured_graph {
 public:
  template <class Record>
  captured_graph(const owned_stream& stream, Record record,
                 cudaStreamCaptureMode mode = cudaStreamCaptureModeGlobal) {
    must(cudaStreamBeginCapture(stream.get(), mode));
    cudaGraph_t graph = nullptr;
    try {
      record();
    } catch (...) {
      if (cudaStreamEndCapture(stream.get(), &graph) == cudaSuccess) cudaGraphDestroy(graph);
      throw;
    }
    must(cudaStreamEndCapture(stream.get(), &graph));
    must(cudaGraphInstantiate(&executable_, graph, 0));
    must(cudaGraphDestroy(graph));
  }
  captured_graph(const captured_graph&) = delete;
  captured_graph& operator=(const captured_graph&) = delete;
  ~captured_graph() { cudaGraphExecDestroy(executable_); }

  void replay(const owned_stream& stream) const {
    must(cudaGraphLaunch(executable_, stream.get()));
  }

 private:
  cudaGraphExec_t executable_ = nullptr;
};

/// A kernel that keeps a stream busy until `resume`, or for ten seconds.
class stream_pause {
 public:
  stream_pause();
  stream_pause(const stream_pause&) = delete;
  stream_pause& operator=(const stream_pause&) = delete;
  ~stream_pause();

  void pause(cudaStream_t stream);
  /// False if the time ran out first.
  bool resume();

 private:
  volatile int* flag_ = nullptr;
};

/// Kernels that compare a table with an expectation, in every launch form.
namespace checker {

inline constexpr std::size_t symbol_bytes = 4096;

/// Counts go to `counts`, on the device. `spin` makes the kernel run that many more cycles.
void launch(const std::string& form, cudaStream_t stream, const promises::numbers& table,
            promises::expectation expected, promises::tally* counts, int spin = 0);

}  // namespace checker
