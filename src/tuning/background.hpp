#pragma once

#include <atomic>
#include <memory>
#include <string>

#include "tuning/launcher.hpp"

namespace constmem::detail {

/// One compile. The other members may be read once `is_done` is set.
struct compile_job {
  void run() noexcept;

  std::shared_ptr<kernel_code> code;
  std::string failure = {};  ///< Empty if it compiled.
  double microseconds = 0;
  std::atomic<bool> is_done{false};
};

/// Queues the job for the library's one compiler thread, which skips it if nobody holds it by then.
void compile_in_background(const std::shared_ptr<compile_job>& job);

/// Waits for the compile that is under way, and starts no other. The process is about to end, and
/// the compilers' own destructors must not run beside them.
void stop_compiling() noexcept;

}  // namespace constmem::detail
