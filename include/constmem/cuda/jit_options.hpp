#pragma once

#include <string>
#include <vector>

namespace constmem::jit {

/// Source that `#include "name"` finds with no file.
struct header {
  std::string name;
  std::string source;
};

/// Where NVIDIA's compilers and their headers are.
struct toolkit_folders {
  std::vector<std::string> libraries = {};  ///< Searched for NVRTC and nvJitLink.
  std::vector<std::string> headers = {};
};

struct options {
  std::vector<std::string> flags = {};  ///< NVRTC's, one in each string, such as "-DSIDE=3".
  std::vector<header> headers = {};
  toolkit_folders toolkit = {};  ///< With no libraries, it is `CUDA_HOME` or the library's own.
};

}  // namespace constmem::jit
