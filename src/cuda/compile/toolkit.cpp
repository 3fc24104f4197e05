#include "cuda/compile/toolkit.hpp"

#include <constmem/error.hpp>

#include <fmt/core.h>
#include <nvJitLink.h>
#include <nvrtc.h>

#include <algorithm>
#include <array>
#include <filesystem>

#include "cuda/driver/shared_library.hpp"

namespace constmem::detail::cuda {
namespace {

namespace fs = std::filesystem;

// clang-format off
#define CONSTMEM_NVRTC_FUNCTIONS(X) \
  X(nvrtcAddNameExpression) X(nvrtcCompileProgram) X(nvrtcCreateProgram) X(nvrtcDestroyProgram) \
  X(nvrtcGetCUBIN) X(nvrtcGetCUBINSize) X(nvrtcGetErrorString) X(nvrtcGetLTOIR) \
  X(nvrtcGetLTOIRSize) X(nvrtcGetLoweredName) X(nvrtcGetPTX) X(nvrtcGetPTXSize) \
  X(nvrtcGetProgramLog) X(nvrtcGetProgramLogSize) X(nvrtcGetNumSupportedArchs) \
  X(nvrtcGetSupportedArchs)

#define CONSTMEM_LINKER_FUNCTIONS(X) \
  X(nvJitLinkAddData) X(nvJitLinkComplete) X(nvJitLinkCreate) X(nvJitLinkDestroy) \
  X(nvJitLinkGetErrorLog) X(nvJitLinkGetErrorLogSize) X(nvJitLinkGetLinkedCubin) \
  X(nvJitLinkGetLinkedCubinSize) X(nvJitLinkGetLinkedPtx) X(nvJitLinkGetLinkedPtxSize)
// clang-format on

shared_library open(const fs::path& path, int major) {
  return {path,
          fmt::format("building kernels at run time needs {}; set CUDA_HOME to a CUDA {} toolkit",
                      path.filename().native(), major),
          "constmem needs CUDA 12.4 or later"};
}

std::vector<const char*> c_strings(std::span<const std::string> texts) {
  std::vector<const char*> pointers;
  for (const std::string& each : texts) pointers.push_back(each.c_str());
  return pointers;
}

/// Both libraries give each result as a size and then the bytes. Empty if there is none.
template <class Handle, class Size, class Bytes>
std::string fetch(Handle handle, Size size, Bytes bytes) {
  std::size_t count = 0;
  if (handle == nullptr || size(handle, &count) != 0) return {};
  std::string result(count, '\0');
  if (count > 0 && bytes(handle, result.data()) != 0) return {};
  return result;
}

std::string up_to_zero(const std::string& text) { return text.substr(0, text.find('\0')); }

}  // namespace

struct toolkit::nvrtc_api {
  CONSTMEM_NVRTC_FUNCTIONS(CONSTMEM_MEMBER)
};
struct toolkit::linker_api {
  CONSTMEM_LINKER_FUNCTIONS(CONSTMEM_MEMBER)
};

const toolkit::nvrtc_api& toolkit::nvrtc() const {
  return nvrtc_.get([&] {
    const shared_library library = open(library_path("nvrtc"), major_);
    nvrtc_api api{};
    CONSTMEM_NVRTC_FUNCTIONS(CONSTMEM_FIND)
    return api;
  });
}

const toolkit::linker_api& toolkit::linker() const {
  return linker_.get([&] {
    const shared_library library = open(library_path("nvJitLink"), major_);
    linker_api api{};
    CONSTMEM_LINKER_FUNCTIONS(CONSTMEM_FIND)
    return api;
  });
}

const digest& toolkit::identity() const {
  return identity_.get([&] {
    digest result = digest_of_binary(reinterpret_cast<const void*>(&up_to_zero));
    const fs::path compiler = library_path("nvrtc");
    result = result.with(
        compiler.has_parent_path()
            ? digest_of_file(compiler.c_str())
            : digest_of_binary(reinterpret_cast<const void*>(nvrtc().nvrtcCompileProgram)));
    // A program that never links needs no linker.
    if (const fs::path path = library_path("nvJitLink"); path.has_parent_path())
      result = result.with(digest_of_file(path.c_str()));
    for (const std::string& each : folders_.headers) result = result.with(each);
    return result;
  });
}

std::string target::for_compiler() const {
  return fmt::format("{}_{}", stops_at_ptx ? "compute" : "sm", architecture);
}

std::string target::for_linker() const {
  constexpr int first_with_own_features = 90;
  return fmt::format("sm_{}{}", architecture,
                     architecture >= first_with_own_features && !stops_at_ptx ? "a" : "");
}

target toolkit::target_for(int architecture) const {
  int count = 0;
  nvrtc().nvrtcGetNumSupportedArchs(&count);
  std::vector<int> known(static_cast<std::size_t>(count));
  nvrtc().nvrtcGetSupportedArchs(known.data());
  const auto later = std::ranges::upper_bound(known, architecture);
  const int nearest = later == known.begin() ? architecture : *std::prev(later);
  return {nearest, nearest != architecture};
}

compiled toolkit::compile(const nvrtc_job& job) const {
  const nvrtc_api& api = nvrtc();
  nvrtcProgram program = nullptr;
  const std::unique_ptr<nvrtcProgram, decltype(api.nvrtcDestroyProgram)> owner{
      &program, api.nvrtcDestroyProgram};
  const auto expect = [&](nvrtcResult status) {
    if (status == NVRTC_SUCCESS) return;
    const std::string log = fetch(program, api.nvrtcGetProgramLogSize, api.nvrtcGetProgramLog);
    throw build_error{fmt::format("compiling {} failed: {}\n{}", job.name,
                                  api.nvrtcGetErrorString(status), up_to_zero(log)),
                      static_cast<int>(status)};
  };

  std::vector<const char*> names;
  std::vector<const char*> texts;
  for (const jit::header& each : job.headers) {
    names.push_back(each.name.c_str());
    texts.push_back(each.source.c_str());
  }
  expect(api.nvrtcCreateProgram(&program, job.source.c_str(), job.name.c_str(),
                                static_cast<int>(names.size()), texts.data(), names.data()));
  for (const std::string& each : job.entries)
    expect(api.nvrtcAddNameExpression(program, each.c_str()));
  const std::vector<const char*> options = c_strings(job.options);
  expect(api.nvrtcCompileProgram(program, static_cast<int>(options.size()), options.data()));

  compiled result;
  result.ptx = up_to_zero(fetch(program, api.nvrtcGetPTXSize, api.nvrtcGetPTX));
  result.code = std::ranges::contains(job.options, "-dlto")
                    ? fetch(program, api.nvrtcGetLTOIRSize, api.nvrtcGetLTOIR)
                    : fetch(program, api.nvrtcGetCUBINSize, api.nvrtcGetCUBIN);
  if (result.code.empty()) result.code = result.ptx;
  for (const std::string& each : job.entries) {
    const char* lowered = nullptr;
    expect(api.nvrtcGetLoweredName(program, each.c_str(), &lowered));
    result.entries.emplace_back(lowered);
  }
  return result;
}

std::string toolkit::link(std::span<const link_input> inputs,
                          std::vector<std::string> options) const {
  // The library has a cache of its own. CUDA 12.4 knows only the spelling with two dashes.
  options.emplace_back(major_ < 13 ? "--no-cache" : "-no-cache");
  const linker_api& api = linker();
  nvJitLinkHandle handle = nullptr;
  const auto destroy = [&](nvJitLinkHandle* made) {
    if (*made != nullptr) api.nvJitLinkDestroy(made);
  };
  const std::unique_ptr<nvJitLinkHandle, decltype(destroy)> owner{&handle, destroy};
  const auto expect = [&](nvJitLinkResult status) {
    if (status == NVJITLINK_SUCCESS) return;
    const std::string log = fetch(handle, api.nvJitLinkGetErrorLogSize, api.nvJitLinkGetErrorLog);
    throw build_error{"linking a kernel failed:\n" + up_to_zero(log), static_cast<int>(status)};
  };

  std::vector<const char*> pointers = c_strings(options);
  expect(api.nvJitLinkCreate(&handle, static_cast<unsigned>(pointers.size()), pointers.data()));
  for (const auto [type, bytes] : inputs) {
    constexpr std::array types{NVJITLINK_INPUT_OBJECT, NVJITLINK_INPUT_LTOIR, NVJITLINK_INPUT_PTX};
    expect(api.nvJitLinkAddData(handle, types.at(type), bytes.data(), bytes.size(), "kernel"));
  }
  expect(api.nvJitLinkComplete(handle));
  return std::ranges::contains(options, "-ptx")
             ? up_to_zero(fetch(handle, api.nvJitLinkGetLinkedPtxSize, api.nvJitLinkGetLinkedPtx))
             : fetch(handle, api.nvJitLinkGetLinkedCubinSize, api.nvJitLinkGetLinkedCubin);
}

std::string toolkit::assemble(const std::string& ptx, int architecture,
                              std::vector<std::string> options) const {
  const target wanted = target_for(architecture);
  if (wanted.stops_at_ptx) return ptx;
  // Without this, the assembler would fuse what the compiler was told to keep apart.
  if (std::ranges::contains(options, "-fma=0")) options.emplace_back("-Xptxas=--fmad=false");
  options.push_back("-arch=" + wanted.for_linker());
  return link({{{link_input::ptx, ptx}}}, std::move(options));
}

}  // namespace constmem::detail::cuda
