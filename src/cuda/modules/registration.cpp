// What happens when a `.cu` file is loaded or unloaded.

#include <constmem/cuda/detail/source_file.hpp>

#include "cuda/modules/context.hpp"
#include "support/process.hpp"

namespace constmem::detail {

using cuda::context;

// NOLINTNEXTLINE(bugprone-exception-escape): with no memory at start-up, nothing could run.
file_registration::file_registration(const source_file& file) noexcept : file_{file} {
  cuda::add_file(file_);
  if (is_forked_child()) return;
  for (context* each : context::all()) {
    if (each->leases == 0) continue;
    try {
      const context::scope entered{*each};
      each->find_arenas();
    } catch (...) {  // NOLINT(bugprone-empty-catch): the next view tries again, and can report.
    }
  }
}

// NOLINTNEXTLINE(bugprone-exception-escape)
file_registration::~file_registration() {
  // The program's own kernels stay usable while static destructors run.
  if (is_forked_child() || cuda::is_main_program(cuda::binary_of(&file_))) return;
  cuda::remove_file(file_);
  for (context* each : context::all()) each->forget_file(file_);
}

}  // namespace constmem::detail
