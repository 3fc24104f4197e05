#include "cuda/modules/files.hpp"

#include <constmem/error.hpp>

#include <dlfcn.h>
#include <fmt/core.h>
#include <sys/auxv.h>

#include <algorithm>
#include <atomic>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

namespace constmem::detail::cuda {
namespace {

struct registered_file {
  const source_file* file;
  const void* binary;
  std::string library;  // Its name for the loader; empty for the main program.
  std::uint64_t serial;
};

// Files register under the dynamic loader's lock, so this one is never held while that is taken.
struct file_list {
  std::mutex lock;
  std::vector<registered_file> files;
  std::atomic<std::uint64_t> generation{1};
};

file_list& registered() {
  static file_list& once = *new file_list;
  return once;
}

/// Asks each runtime in turn, and reports what the likeliest said.
void ask(const void* subject, std::string_view doing,
         const std::function<cudaError_t(const source_file&)>& question) {
  std::optional<error> first_failure;
  const relaxed_capture relaxed;
  const bool answered = visit_files(binary_of(subject), [&](const source_file& file) {
    const cudaError_t status = question(file);
    if (status != cudaSuccess && !first_failure) {
      const bool other_gpu = status == cudaErrorNoKernelImageForDevice;
      first_failure.emplace(
          fmt::format("{} failed: {}{}", doing, file.describe(status),
                      other_gpu ? "; the code was built for another GPU architecture" : ""),
          static_cast<int>(status));
    }
    return status == cudaSuccess;
  });
  if (answered) return;
  throw first_failure.value_or(error{fmt::format("{} needs a file that nvcc compiled", doing)});
}

}  // namespace

const void* binary_of(const void* pointer) {
  Dl_info info{};
  return dladdr(pointer, &info) == 0 ? nullptr : info.dli_fbase;
}

bool is_main_program(const void* binary) {
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  return binary == binary_of(reinterpret_cast<const void*>(getauxval(AT_PHDR)));
}

void add_file(const source_file& file) {
  Dl_info info{};
  dladdr(&file, &info);
  std::string library =
      is_main_program(info.dli_fbase) || info.dli_fname == nullptr ? "" : info.dli_fname;
  const std::scoped_lock locked{registered().lock};
  registered().files.push_back(
      {&file, info.dli_fbase, std::move(library), ++registered().generation});
}

void remove_file(const source_file& file) noexcept {
  const std::scoped_lock locked{registered().lock};
  std::erase_if(registered().files,
                [&](const registered_file& each) { return each.file == &file; });
  ++registered().generation;
}

std::uint64_t file_generation() { return registered().generation; }

bool visit_files(const void* preferred, const std::function<bool(const source_file&)>& visit) {
  std::unique_lock locked{registered().lock};
  std::vector<registered_file> files = registered().files;
  locked.unlock();
  std::ranges::partition(files,
                         [&](const registered_file& each) { return each.binary == preferred; });
  return std::ranges::any_of(files, [&](const registered_file& each) {
    // Opening a library once more keeps it loaded, with no lock of ours.
    const std::unique_ptr<void, int (*)(void*)> kept{
        each.library.empty() ? nullptr : dlopen(each.library.c_str(), RTLD_LAZY | RTLD_NOLOAD),
        dlclose};
    locked.lock();
    const bool is_loaded =
        std::ranges::contains(registered().files, each.serial, &registered_file::serial);
    locked.unlock();
    return is_loaded && visit(*each.file);
  });
}

bool use_runtime_device() {
  if (!visit_files(nullptr, [](const source_file&) { return true; })) return false;
  ask(nullptr, "starting the CUDA device",
      [](const source_file& file) { return file.use_device(); });
  return true;
}

CUfunction find_function(const void* stub) {
  CUfunction function = nullptr;
  ask(stub, "loading a kernel",
      [&](const source_file& file) { return file.find_function(&function, stub); });
  return function;
}

address find_symbol(const void* symbol) {
  void* found = nullptr;
  ask(symbol, "finding a __constant__ variable",
      [&](const source_file& file) { return file.find_symbol(&found, symbol); });
  return reinterpret_cast<address>(found);
}

}  // namespace constmem::detail::cuda
