#pragma once

#include <filesystem>
#include <initializer_list>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "cuda/compile/toolkit.hpp"

namespace constmem::detail::cuda {

/// The user's options for NVRTC, in whichever way each is spelled.
class nvrtc_flags {
 public:
  explicit nvrtc_flags(std::span<const std::string> flags);

  [[nodiscard]] std::vector<std::filesystem::path> include_folders() const;
  [[nodiscard]] std::vector<std::string> pre_includes() const {
    return values_of({"include", "pre-include"});
  }

  struct macro {
    std::string name;
    std::string definition;  ///< What follows `#define`.
  };
  [[nodiscard]] std::vector<macro> macros() const;
  /// Whether the compiler would read files that no `#include` names.
  [[nodiscard]] bool reads_other_files() const;

  /// With the library's defaults added. An entry needs C++17, and LTO code has no debug form.
  [[nodiscard]] std::vector<std::string> for_compiler(const target& gpu, bool has_entry,
                                                      bool is_lto) const;
  /// nvJitLink inherits none of these from the code.
  [[nodiscard]] std::vector<std::string> for_linker() const;

 private:
  struct flag {
    std::string name;  // Without dashes.
    std::string value;
    std::vector<std::string> as_given;
  };

  [[nodiscard]] std::vector<std::string> values_of(
      std::initializer_list<std::string_view> names) const;

  std::vector<flag> flags_;
};

}  // namespace constmem::detail::cuda
