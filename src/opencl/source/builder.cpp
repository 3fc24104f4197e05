#include "opencl/source/builder.hpp"

#include <constmem/error.hpp>

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <filesystem>
#include <iomanip>
#include <random>
#include <regex>
#include <sstream>

#include "cache/disk_cache.hpp"
#include "cache/source_digest.hpp"
#include "support/trace.hpp"

namespace constmem::detail::opencl {
namespace {

/// None if some option might make the compiler read files in a way that is not known here.
std::optional<std::vector<std::filesystem::path>> include_directories(const std::string& options) {
  constexpr std::array harmless{"-D", "-U", "-cl-", "-w", "-W", "-g", "-O"};
  std::vector<std::filesystem::path> directories;
  std::istringstream words{options};
  for (std::string word; words >> std::quoted(word);) {
    if (std::string value; (word == "-I" || word == "-D") && words >> std::quoted(value))
      word += value;
    const auto starts_it = [&](const char* prefix) { return word.starts_with(prefix); };
    if (word.starts_with("-I") && word.find_first_of("\"'\\=") == std::string::npos) {
      directories.emplace_back(word.substr(2));
    } else if (word.starts_with("-Wp,") || std::ranges::none_of(harmless, starts_it)) {
      return std::nullopt;
    }
  }
  return directories;
}

/// Never the same twice, in any process.
digest unique_digest() {
  std::random_device random;
  return digest{}.with(random()).with(random()).with(random()).with(random());
}

/// Empty if the driver has none to give.
std::string binary_of(cl_program program, cl_device_id device) {
  const auto devices =
      query_list<cl_device_id>(clGetProgramInfo, program, cl_program_info{CL_PROGRAM_DEVICES});
  const auto sizes =
      query_list<std::size_t>(clGetProgramInfo, program, cl_program_info{CL_PROGRAM_BINARY_SIZES});
  const auto index = static_cast<std::size_t>(std::ranges::find(devices, device) - devices.begin());
  if (index >= sizes.size()) return {};
  std::vector<std::string> binaries;
  std::vector<char*> targets;
  binaries.reserve(sizes.size());
  for (const std::size_t bytes : sizes)
    targets.push_back(binaries.emplace_back(bytes, '\0').data());
  const cl_int status =
      clGetProgramInfo(program, CL_PROGRAM_BINARIES, targets.size() * sizeof(char*),
                       static_cast<void*>(targets.data()), nullptr);
  return status == CL_SUCCESS ? binaries[index] : std::string{};
}

}  // namespace

builder::builder(cl_context context, std::string source, std::string options)
    : source_{std::move(source)}, options_{std::move(options)} {
  check(clRetainContext(context), "using a context");
  context_.reset(context);
  const std::optional<digest> known = read_identity();
  cacheable_ = known.has_value();
  identity_ = known ? *known : unique_digest();
}

std::optional<digest> builder::read_identity() const {
  std::string options = options_;
  // Drivers add these to every build.
  for (const char* name : {"POCL_EXTRA_BUILD_FLAGS", "OCLGRIND_BUILD_OPTIONS",
                           "AMD_OCL_BUILD_OPTIONS", "AMD_OCL_BUILD_OPTIONS_APPEND"}) {
    if (const char* value = std::getenv(name)) options.append(" ").append(value);
  }
  const auto directories = include_directories(options);
  return directories ? with_source(digest{}.with(options), source_, *directories) : std::nullopt;
}

owned<cl_program> builder::from_source(const device_state& device, const std::string& text) const {
  const trace_range traced{"constmem bake"};
  // Drivers have caches of their own, and not all of them look at included files.
  const std::string keyed = fmt::format("{}// {}\n", text, identity_.hex());
  const char* characters = keyed.c_str();
  auto program =
      create("creating a program", clCreateProgramWithSource, context(), 1U, &characters, nullptr);
  const cl_int status = clBuildProgram(
      program.get(), 1, &device.id, (options_ + " -cl-kernel-arg-info").c_str(), nullptr, nullptr);
  if (status == CL_BUILD_PROGRAM_FAILURE || status == CL_INVALID_BUILD_OPTIONS) {
    const std::string log = query_text(clGetProgramBuildInfo, program.get(), device.id,
                                       cl_program_build_info{CL_PROGRAM_BUILD_LOG});
    throw build_error{
        fmt::format("building for {} with options '{}' failed:\n{}", device.name, options_, log),
        status};
  }
  check(status, "building a program");
  if (cacheable_ && read_identity() != identity_) {
    throw error{"a file that this source includes has changed; make a new opencl::program"};
  }
  return program;
}

owned<cl_program> builder::build_and_store(const device_state& device,
                                           const std::string& text) const {
  owned<cl_program> program = from_source(device, text);
  if (!cacheable_) return program;
  // PoCL compiles every kernel in order to give a binary. It has a cache of its own, so an empty
  // entry only notes that the build will be quick.
  disk_cache::shared().store(key_of(device, text),
                             device.is_pocl ? "" : binary_of(program.get(), device.id));
  return program;
}

owned<cl_program> builder::from_cache(const device_state& device, const std::string& text) const {
  const std::optional<std::string> binary =
      cacheable_ ? disk_cache::shared().load(key_of(device, text)) : std::nullopt;
  if (!binary) return nullptr;
  if (binary->empty()) return device.is_pocl ? from_source(device, text) : nullptr;
  const std::size_t bytes = binary->size();
  const auto* data = reinterpret_cast<const unsigned char*>(binary->data());
  owned<cl_program> program{
      clCreateProgramWithBinary(context(), 1, &device.id, &bytes, &data, nullptr, nullptr)};
  if (program && clBuildProgram(program.get(), 1, &device.id, options_.c_str(), nullptr, nullptr) !=
                     CL_SUCCESS)
    return nullptr;
  return program;
}

std::string builder::errors_of(const device_state& device, const std::string& text) const {
  const auto log = [&]() -> std::string {
    try {
      static_cast<void>(from_source(device, text));
      return {};
    } catch (const build_error& failure) {
      return failure.what();
    }
  };
  return cacheable_ ? disk_cache::shared().load_or_build(key_of(device, text).with("log"), log)
                    : log();
}

// Drivers' own counts of them are wrong, but a compiler for OpenCL C 1.2 objects to each.
bool builder::has_variables(const device_state& device) const {
  const std::string older =
      std::regex_replace(options_, std::regex{R"(-cl-std=CL[23]\.\d)"}, "-cl-std=CL1.2");
  if (older == options_) return false;
  const std::string log = builder{context(), source_, older}.errors_of(device, source_);
  return log.contains("must reside in constant address space") ||
         log.contains("cannot be declared static");
}

}  // namespace constmem::detail::opencl
