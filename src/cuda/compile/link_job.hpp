#pragma once

#include <cstddef>
#include <map>
#include <string>
#include <vector>

#include "cuda/ptx/folding.hpp"
#include "tuning/candidate.hpp"

namespace constmem::detail::cuda {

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

  struct symbol_values {
    place where;
    known_bytes known;
  };
  std::vector<symbol_values> symbols;  ///< One for each `bind`.
  std::map<std::size_t, known_bytes> known_arguments;
};

}  // namespace constmem::detail::cuda
