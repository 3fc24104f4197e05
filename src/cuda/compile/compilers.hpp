#pragma once

// NVRTC and nvJitLink. They are loaded only when something must be built, and need no GPU.

#include <constmem/cuda/jit_options.hpp>

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "support/digest.hpp"

namespace constmem::detail::cuda {

/// Changes with the compilers and with this library. It loads neither compiler if it can help it.
const digest& toolchain_identity();

/// The `-I` options for the toolkit's own headers.
std::vector<std::string> toolkit_includes();

/// What to build for, in order to run on one GPU.
struct target {
  int architecture;
  /// The toolkit does not know the GPU, so this is the newest that it does, and the driver
  /// finishes.
  bool stops_at_ptx;

  /// NVRTC's `-arch`.
  [[nodiscard]] std::string for_compiler() const;
  /// nvJitLink's, which also accepts code that uses the features of this architecture alone.
  [[nodiscard]] std::string for_linker() const;
};

target target_for(int architecture);
int toolkit_major();

struct nvrtc_job {
  std::string source;
  std::string name;
  std::vector<jit::header> headers = {};
  std::vector<std::string> options = {};
  std::vector<std::string> entries = {};  ///< As C++ expressions.
};

struct compiled {
  std::string
      code;  ///< A cubin, or PTX if the options make none; with `-dlto` among the options, LTO-IR.
  std::string ptx;                   ///< Empty with `-dlto`.
  std::vector<std::string> entries;  ///< Mangled.
};

/// Throws `build_error`.
compiled compile(const nvrtc_job& job);

struct link_input {
  enum kind : std::uint8_t { object, lto, ptx };
  kind type = object;
  std::string_view bytes;
};

/// The result is a cubin, or with `-ptx` among the options PTX. Throws `build_error`.
std::string link(std::span<const link_input> inputs, std::vector<std::string> options);

/// What the driver can load on this architecture.
std::string assemble(const std::string& ptx, int architecture, std::vector<std::string> options);

}  // namespace constmem::detail::cuda
