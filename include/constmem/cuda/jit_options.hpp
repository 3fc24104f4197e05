#pragma once

#include <string>
#include <vector>

namespace constmem::jit {

/// Source that `#include "name"` finds with no file.
struct header {
  std::string name;
  std::string source;
};

struct options {
  std::vector<std::string> flags = {};  ///< NVRTC's, one in each string, such as "-DSIDE=3".
  std::vector<header> headers = {};
};

}  // namespace constmem::jit
