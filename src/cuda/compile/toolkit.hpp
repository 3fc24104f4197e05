#pragma once

// NVRTC and nvJitLink. They are loaded only when something must be built, and need no GPU.

#include <constmem/cuda/jit_options.hpp>

#include <filesystem>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "support/digest.hpp"
#include "support/lazy.hpp"

namespace constmem::detail::cuda {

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

struct nvrtc_job {
  std::string source;
  std::string name;
  std::vector<jit::header> headers = {};
  std::vector<std::string> options = {};
  std::vector<std::string> entries = {};  ///< As C++ expressions.
};

struct compiled {
  std::string code;  ///< A cubin, or PTX if the options make none; with `-dlto`, LTO-IR.
  std::string ptx;   ///< Empty with `-dlto`.
  std::vector<std::string> entries;  ///< Mangled.
};

struct link_input {
  enum kind : std::uint8_t { object, lto, ptx };
  kind type = object;
  std::string_view bytes;
};

/// One release of the two compilers. Each is made once and never destroyed. Safe under threads.
class toolkit {
 public:
  /// For run-time source.
  static const toolkit& in(const jit::toolkit_folders& given);
  /// For the LTO code of the nvcc in `root`, which only its own major release can read, and no
  /// earlier one. `version` is as `CUDA_VERSION`.
  static const toolkit& for_lto(int version, const char* root);

  /// Changes with the compilers and with this library. It loads neither compiler if it can help it.
  [[nodiscard]] const digest& identity() const;
  [[nodiscard]] int major() const { return major_; }
  [[nodiscard]] const std::vector<std::string>& header_folders() const { return folders_.headers; }
  [[nodiscard]] target target_for(int architecture) const;

  // These throw `build_error`.

  [[nodiscard]] compiled compile(const nvrtc_job& job) const;
  /// The result is a cubin, or with `-ptx` among the options PTX.
  [[nodiscard]] std::string link(std::span<const link_input> inputs,
                                 std::vector<std::string> options) const;
  /// What the driver can load on this architecture.
  [[nodiscard]] std::string assemble(const std::string& ptx, int architecture,
                                     std::vector<std::string> options) const;

 private:
  struct nvrtc_api;
  struct linker_api;

  toolkit(jit::toolkit_folders folders, int major) : folders_{std::move(folders)}, major_{major} {}
  static const toolkit& get(const jit::toolkit_folders& folders, int major);
  [[nodiscard]] const nvrtc_api& nvrtc() const;
  [[nodiscard]] const linker_api& linker() const;
  /// In the folders if it is there; else a bare name, for the system's loader to find.
  [[nodiscard]] std::filesystem::path library_path(std::string_view stem) const;

  jit::toolkit_folders folders_;
  int major_;
  mutable lazy<digest> identity_;
  mutable lazy<nvrtc_api> nvrtc_;
  mutable lazy<linker_api> linker_;
};

}  // namespace constmem::detail::cuda
