#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "support/archive.hpp"

namespace constmem::detail::cuda {

/// What the library builds, stores and loads.
struct machine_code {
  /// One of the user's, whose address the loader must give to the code.
  struct variable {
    std::string name;
    bool has_copy = false;  ///< The module has one of its own, to use if nobody else has.

    void transfer(archive& bytes) { bytes(name, has_copy); }
  };

  std::string image;                 ///< A cubin; or PTX, for a GPU that is newer than the toolkit.
  std::vector<std::string> entries;  ///< Mangled.
  std::vector<variable> variables = {};
  std::vector<std::string> symbols = {};  ///< Its own copy of each bound one.
  bool is_risky = false;

  void transfer(archive& bytes) { bytes(image, entries, variables, symbols, is_risky); }
};

// The compilers name what is private to a file after that one compilation, with an id such as
// "_0123abcd_9_source_cu_5678". Its first part is a hash of the file's path.

/// The id in a name, or nothing.
std::string compilation_id(std::string_view mangled);

/// Its first part.
std::string_view path_hash(std::string_view id);

/// The name as the compilation with this id would write it. With -rdc, it has the id in front too.
std::string renamed(std::string_view mangled, std::string_view id, bool with_prefix = false);

/// The same in every compilation of one file, and different for another file.
std::string lasting_name(std::string_view mangled);

/// As the user wrote it.
std::string users_name(std::string_view mangled);

}  // namespace constmem::detail::cuda
