// Which toolkit builds what, and where its files are.

#include <cuda.h>
#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>
#include <map>
#include <mutex>

#include "cuda/compile/toolkit.hpp"

namespace constmem::detail::cuda {
namespace {

namespace fs = std::filesystem;

constexpr int own_major = CUDA_VERSION / 1000;

jit::toolkit_folders folders_under(const fs::path& root) {
  jit::toolkit_folders found{{root / "lib64", root / "lib"}};
  for (const char* folder : {"include", "targets/" CONSTMEM_TOOLKIT_TARGET "/include"})
    found.headers.insert(found.headers.end(), {root / folder, root / folder / "cccl"});
  return found;
}

/// Empty if no folder has it.
fs::path find_library(const jit::toolkit_folders& folders, std::string_view stem, int major) {
  for (const fs::path folder : folders.libraries) {
    std::error_code missing;
    fs::path path = folder / fmt::format("lib{}.so.{}", stem, major);
    if (fs::exists(path, missing)) return path;
  }
  return {};
}

/// The library's full name, such as libnvJitLink.so.12.4.127, has its release.
bool reads_lto_of(int version, const jit::toolkit_folders& folders) {
  const fs::path link = find_library(folders, "nvJitLink", version / 1000);
  if (link.empty()) return false;
  const std::string name = fs::canonical(link).filename();
  const std::size_t minor = link.filename().native().size() + 1;
  return name.size() <= minor || std::strtol(&name[minor], nullptr, 10) >= version % 1000 / 10;
}

std::string chosen_root() {
  const char* chosen = std::getenv("CUDA_HOME");
  return chosen == nullptr ? "" : chosen;
}

}  // namespace

const toolkit& toolkit::in(const jit::toolkit_folders& given) {
  const std::string root = chosen_root();
  const jit::toolkit_folders folders =
      given.libraries.empty() ? folders_under(root.empty() ? CONSTMEM_TOOLKIT_ROOT : root) : given;
  for (const int major : {own_major, 13, 12}) {
    if (!find_library(folders, "nvrtc", major).empty()) return get(folders, major);
  }
  return get(folders, own_major);
}

const toolkit& toolkit::for_lto(int version, const char* root) {
  const int major = version / 1000;
  for (const std::string& each : std::initializer_list<std::string>{
           chosen_root(), root, CONSTMEM_TOOLKIT_ROOT,
           fmt::format("/usr/local/cuda-{}.{}", major, version % 1000 / 10), "/usr/local/cuda"}) {
    if (!each.empty() && reads_lto_of(version, folders_under(each)))
      return get(folders_under(each), major);
  }
  return get({}, major);
}

const toolkit& toolkit::get(const jit::toolkit_folders& folders, int major) {
  static auto& lock = *new std::mutex;
  static auto& all = *new std::map<std::string, std::unique_ptr<toolkit>>;
  const std::scoped_lock locked{lock};
  auto& known = all[fmt::format("{}\n{}\n\n{}", major, fmt::join(folders.libraries, "\n"),
                                fmt::join(folders.headers, "\n"))];
  if (!known) known.reset(new toolkit{folders, major});
  return *known;
}

fs::path toolkit::library_path(std::string_view stem) const {
  const fs::path found = find_library(folders_, stem, major_);
  return found.empty() ? fs::path{fmt::format("lib{}.so.{}", stem, major_)} : found;
}

}  // namespace constmem::detail::cuda
