#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "cuda/compile/compilers.hpp"
#include "cuda/compile/ptx.hpp"
#include "support/digest.hpp"

namespace constmem::detail::cuda {

/// The LTO code of one entry that reads baked tables.
struct bakeable_code {
  link_input code;
  std::string entry;
  std::vector<std::string>
      options;  ///< For nvJitLink: the architecture, then floating-point flags.

  /// Links it with the tables' values, which the optimiser folds into its instructions.
  [[nodiscard]] ptx_module fold(place_list places, std::span<const table_values> tables) const;
  [[nodiscard]] machine_code assemble(const ptx_module& folded) const;
};

/// Bakes one entry of a file that `constmem_enable_baking` has compiled to LTO code as well.
class file_baker {
 public:
  /// Looks in the files of `binary` first. Throws if none has LTO code for the entry.
  file_baker(const std::string& mangled_entry, const void* binary, int architecture);

  /// Covers all that `bake` depends on, but for the tables.
  [[nodiscard]] const digest& key() const { return key_; }
  [[nodiscard]] machine_code bake(place_list places, std::span<const table_values> tables) const;

 private:
  bakeable_code code_;
  digest key_;
};

}  // namespace constmem::detail::cuda
