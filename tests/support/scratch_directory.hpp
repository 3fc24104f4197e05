#pragma once

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <string>

/// An empty folder that is removed at the end.
class scratch_directory {
 public:
  scratch_directory() {
    std::string name = std::filesystem::temp_directory_path() / "constmem-test-XXXXXX";
    path = mkdtemp(name.data());
  }
  scratch_directory(const scratch_directory&) = delete;
  scratch_directory& operator=(const scratch_directory&) = delete;
  ~scratch_directory() {
    std::error_code ignored;
    std::filesystem::remove_all(path, ignored);
  }

  std::filesystem::path write(const std::string& name, const std::string& contents) const {
    std::ofstream{path / name, std::ios::binary} << contents;
    return path / name;
  }

  std::filesystem::path path;
};
