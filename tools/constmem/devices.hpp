#pragma once

#include <constmem/table.hpp>

#include <cstddef>
#include <functional>
#include <memory>
#include <string>
#include <vector>

namespace tool {

/// A kernel in which each thread follows a chain of reads through a table of indices. Each group
/// of 32 threads follows `paths` different chains.
class probe_kernel {
 public:
  static constexpr int reads = 256;
  static constexpr int block_threads = 256;

  virtual ~probe_kernel() = default;

  /// Runs it `times` times, waits, and returns the sum of where the last thread's chains ended.
  /// Throws `capacity_error` if the table does not fit the place.
  virtual int run(constmem::place where, const constmem::table<int>& next, int paths,
                  int times) = 0;

  std::vector<constmem::place> places;
  std::size_t threads = 0;
};

struct device {
  std::string back_end;
  std::string name;
  std::size_t constant_bytes = 0;
  std::size_t constant_arguments = 0;  ///< 0 if there is no such limit.
  std::size_t parameter_bytes = 0;
  std::size_t shared_bytes = 0;
  bool is_gpu = false;
  std::function<std::unique_ptr<probe_kernel>()> make_kernel;
};

/// Each adds what it finds to `found`, or throws with the reason that it can find nothing.
void find_cuda_devices(std::vector<device>& found);
void find_opencl_devices(std::vector<device>& found);

/// The body of the kernel, in both languages. Four chains overlap, so that it measures throughput.
inline constexpr const char* probe_body = R"(
  const int start = thread % 32 % paths * 37;
  int at[4];
  for (int chain = 0; chain < 4; ++chain) at[chain] = (start + 5 * chain) % size;
  for (int step = 0; step < 64; ++step) {
    for (int chain = 0; chain < 4; ++chain) at[chain] = next[at[chain]];
  }
  const int sum = at[0] + at[1] + at[2] + at[3];
  if (thread == last || sum < 0) *out = sum;  // No sum is negative, but the compiler must not know.
)";

/// Calls `launch` with the table fixed to a place that is known only at run time.
template <constmem::place... Places, class Launch>
void with_place(constmem::place where, const constmem::table<int>& values, Launch launch) {
  static_cast<void>(((where == Places && (launch(constmem::placed<Places>(values)), true)) || ...));
}

}  // namespace tool
