#pragma once

// How a test steers the stand-in for libcuda.so.1.

#include <atomic>
#include <cstddef>
#include <functional>
#include <string>

namespace stand_in {

struct controls {
  std::atomic<bool> has_pools{true};
  std::atomic<bool> free_waits{true};  ///< Whether `cuMemFree` waits for the device.
  std::atomic<std::size_t> memory_bytes{std::size_t{1} << 32};

  std::atomic<std::size_t> allocated_bytes{0};
  std::atomic<int> context_synchronisations{0};
  /// Calls that the real driver leaves undefined, or need not do as the library would like.
  std::atomic<int> misuses{0};
};

controls& state();

/// A kernel's host stub is one of these. Its body runs when it is launched.
struct kernel {
  std::string name;
  /// Returns the launch's `CUresult`.
  std::function<int(void** parameters, unsigned shared_bytes)> body;
};

/// Makes a context current for the calling thread. The first that is made is the primary one.
void* create_context();
void make_current(void* context);
void destroy_context(void* context);

}  // namespace stand_in
