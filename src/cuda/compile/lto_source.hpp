#pragma once

#include <cstddef>
#include <functional>
#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "cuda/compile/compilers.hpp"
#include "cuda/compile/machine_code.hpp"
#include "cuda/compile/ptx_flow.hpp"
#include "tuning/candidate.hpp"

namespace constmem::detail::cuda {

/// The LTO code of one entry.
struct lto_code {
  link_input::kind type = link_input::object;
  std::vector<std::string> inputs = {};
  std::string entry = {};
  std::vector<std::string> options = {};  ///< For nvJitLink, which inherits none from the code.
  std::string directives = {};            ///< PTX that goes after the entry's parameters.

  /// The name in this object of the entry that another compilation calls `mangled`, if it has it.
  static std::optional<std::string> find_entry(std::string_view object, std::string_view mangled);
  static std::vector<std::string> floating_point_options(std::string_view object);

  void transfer(archive& bytes) { bytes(type, inputs, entry, options, directives); }
};

/// All that is needed to build one candidate. It refers to nothing of the launch.
struct link_job {
  link_job(const candidate& wanted, const described_launch& launch);

  /// What the code depends on, beyond its source.
  static digest key(const candidate& wanted, const described_launch& launch);

  std::string hooks;
  /// Records that are better read from a copy, and the hooks that do so.
  std::vector<std::size_t> copied;
  std::string copying_hooks;
  std::size_t parameter_bytes;
  std::uint64_t block_threads;  ///< 0 if the block is not compiled in.
  bool unrolls;
  /// The arguments that the library itself has moved out of global memory.
  std::map<std::size_t, place> moved;
  bool is_untimed = false;  ///< Whether no trial will judge that move.
};

/// Builds the candidates of one entry from its LTO code. Needs no GPU, and is safe under threads.
class lto_source {
 public:
  /// `identity` covers all that `make` depends on. `tables` are the positions of the entry's
  /// tables.
  lto_source(digest identity, bool is_cacheable, int architecture, std::vector<std::size_t> tables,
             std::function<lto_code()> make)
      : identity_{identity.with(architecture)},
        is_cacheable_{is_cacheable},
        architecture_{architecture},
        tables_{std::move(tables)},
        make_{std::move(make)} {}

  [[nodiscard]] const digest& identity() const { return identity_; }
  [[nodiscard]] bool is_cacheable() const { return is_cacheable_; }

  /// Throws `build_error`, also if the kernel may not be right with a moved table.
  machine_code build(const link_job& job);
  /// The same up to the PTX.
  machine_code fold(const link_job& job);

 private:
  const lto_code& code();
  const table_use& use_of(std::size_t argument);
  std::string link_candidate(const link_job& job);
  std::string link_with(const std::string& hooks, bool unrolls);

  digest identity_;
  bool is_cacheable_;
  int architecture_;
  std::vector<std::size_t> tables_;
  std::function<lto_code()> make_;

  std::recursive_mutex lock_;  // For the two that are made at first use.
  std::optional<lto_code> code_;
  std::map<std::size_t, table_use> uses_;
};

}  // namespace constmem::detail::cuda
