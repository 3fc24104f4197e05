#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "cuda/compile/lto_source.hpp"
#include "cuda/driver/driver.hpp"
#include "residency/ranges/range_allocator.hpp"

namespace constmem::detail::cuda {

/// The `.cu` files that make up the module of one entry: one, or with -rdc many. They have its LTO
/// code, and the variables that code built from that must share.
class kernel_files {
 public:
  /// `binary` holds the entry's host stub. Throws if no file has LTO code for the entry.
  kernel_files(CUfunction entry, const void* binary);

  /// `symbols` are the host addresses of the bound variables. Only an entry has hooks.
  [[nodiscard]] std::shared_ptr<lto_source> source(int architecture,
                                                   std::vector<std::size_t> tables,
                                                   std::span<const void* const> symbols,
                                                   bool has_hooks) const;
  /// `own` is the module that wants it. Throws if it cannot be found.
  [[nodiscard]] address find_variable(const machine_code::variable& wanted, CUmodule own) const;

 private:
  [[nodiscard]] std::optional<address> in_module(const std::string& lto_name) const;
  /// Empty if no object has it.
  [[nodiscard]] std::string lto_name_of(const void* symbol) const;

  CUmodule module_;
  const toolkit* tools_ = nullptr;
  bool stays_loaded_;
  std::string lto_entry_;
  std::vector<std::string_view> objects_;  // The entry's own comes first.
  std::vector<std::string> ids_;           // Of the files' compilations.
};

}  // namespace constmem::detail::cuda
