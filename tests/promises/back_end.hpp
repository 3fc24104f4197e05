#pragma once

// What the tests of the promises need from a back end. CUDA and OpenCL each define `make_back_end`.

#include <constmem/table.hpp>
#include <constmem/usage.hpp>

#include <functional>
#include <memory>
#include <numeric>
#include <ostream>
#include <string>
#include <vector>

namespace promises {

using numbers = constmem::table<int>;

/// The values `first`, `first + 1`, and so on.
inline std::vector<int> run_of(int first, std::size_t count) {
  std::vector<int> values(count);
  std::iota(values.begin(), values.end(), first);
  return values;
}

/// What a kernel compares its table with. With `first` below 0 it accepts any run whose length is
/// one more than its first value modulo 200.
struct expectation {
  int first;
  int count;
};

struct tally {
  unsigned launches = 0;
  unsigned wrong = 0;
  bool operator==(const tally&) const = default;
  friend std::ostream& operator<<(std::ostream& out, const tally& counts) {
    return out << counts.wrong << " wrong in " << counts.launches;
  }
};

/// One way to launch.
struct form {
  std::string name;
  bool bakes = false;  ///< Each new value costs a compile, so the tests use few.
};

class stream {
 public:
  virtual ~stream() = default;

  /// Queues a kernel that counts itself, and whether it read the expected values.
  virtual void launch(const std::string& form, const numbers& table, expectation expected) = 0;
  /// The lease lasts as long as the result.
  virtual std::shared_ptr<void> lease(const numbers& table) = 0;
  virtual void finish() = 0;

  /// Nothing that is queued from now on runs before `resume`.
  virtual void pause() = 0;
  /// False if the pause ran out first, because the host was kept waiting.
  virtual bool resume() = 0;
};

class back_end {
 public:
  virtual ~back_end() = default;

  virtual std::unique_ptr<stream> make_stream() = 0;
  /// Waits for all work, and starts the counts again.
  virtual tally take_tally() = 0;
  virtual constmem::usage_report usage() = 0;
  /// The largest table that a form takes, in bytes, if it is fixed to a place; else 0.
  virtual std::size_t limit_of(const std::string& form) = 0;

  /// Divides the counts, on a device that is slow or that cannot overlap work.
  int slowness = 1;
  bool has_threads = true;
  bool leases_share_room = true;
};

std::vector<form> forms();
/// Null if there is no device.
std::unique_ptr<back_end> make_back_end();

}  // namespace promises
