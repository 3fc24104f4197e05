#pragma once

#include <constmem/cuda/jit_options.hpp>
#include <constmem/detail/jit_argument.hpp>

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "cuda/compile/compilers.hpp"
#include "support/digest.hpp"

namespace constmem::detail::cuda {

/// One function of a program, and the arguments that it is launched with.
struct jit_call {
  std::string name;
  bounds limits;
  std::vector<jit_argument> arguments;
  int architecture = 0;
};

/// A `jit::program`'s text, and the way from it to machine code. Needs no GPU.
class jit_source {
 public:
  jit_source(std::string_view text, jit::options options, std::string file_name);

  /// Covers all that the code depends on, but for the variants and the tables.
  [[nodiscard]] digest key(const jit_call& call) const;
  /// False if the source includes files that its key cannot cover.
  [[nodiscard]] bool is_cacheable() const { return cacheable_; }

  /// One entry for each plan. None may bake.
  [[nodiscard]] machine_code build(const jit_call& call, std::span<const variant_plan> plans) const;
  [[nodiscard]] machine_code bake(const jit_call& call, const variant_plan& plan,
                                  std::span<const table_values> tables) const;

 private:
  [[nodiscard]] compiled compile_entries(const jit_call& call, std::span<const variant_plan> plans,
                                         bool to_lto) const;
  [[nodiscard]] std::optional<digest> read_identity() const;

  std::string text_;
  jit::options options_;
  std::string file_name_;
  digest identity_;
  bool cacheable_ = false;
};

/// The library's headers that run-time source may include. The build writes their text.
std::span<const std::pair<const char*, const char*>> embedded_headers();

}  // namespace constmem::detail::cuda
