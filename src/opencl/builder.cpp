#include "opencl/builder.hpp"

#include <constmem/error.hpp>

#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <iomanip>
#include <sstream>

#include "cache/disk_cache.hpp"
#include "cache/source_digest.hpp"
#include "support/trace.hpp"

namespace constmem::detail::opencl {
namespace {

std::vector<std::filesystem::path> include_directories(const std::string& options) {
  std::vector<std::filesystem::path> directories;
  std::istringstream words{options};
  for (std::string word; words >> std::ws;) {
    if (words.peek() != '-' || (words.ignore().peek() != 'I')) {
      words >> word;
    } else if (words.ignore() >> std::quoted(word)) {
      directories.emplace_back(word);
    }
  }
  return directories;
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
  identity_ = known.value_or(digest{}.with(source_).with(options_));
}

std::optional<digest> builder::read_identity() const {
  digest key = digest{}.with(options_);
  // Drivers add these to every build.
  for (const char* name : {"POCL_EXTRA_BUILD_FLAGS", "OCLGRIND_BUILD_OPTIONS",
                           "AMD_OCL_BUILD_OPTIONS", "AMD_OCL_BUILD_OPTIONS_APPEND"}) {
    const char* value = std::getenv(name);
    key = key.with(value == nullptr ? "" : value);
  }
  return with_source(key, source_, include_directories(options_));
}

owned<cl_program> builder::build(const device_state& device, const std::string& text) const {
  const trace_range traced{"constmem bake"};
  const digest key = identity_.with(device.identity).with(text);
  if (const auto stored = cacheable_ ? disk_cache::shared().load(key) : std::nullopt) {
    if (owned<cl_program> loaded = from_binary(device.id, *stored)) return loaded;
  }

  // Drivers have caches of their own, and not all of them look at included files.
  const std::string keyed = fmt::format("{}// {}\n", text, identity_.hex());
  const char* characters = keyed.c_str();
  auto program =
      create("creating a program", clCreateProgramWithSource, context(), 1U, &characters, nullptr);
  const cl_int status =
      clBuildProgram(program.get(), 1, &device.id, options_.c_str(), nullptr, nullptr);
  if (status == CL_BUILD_PROGRAM_FAILURE || status == CL_INVALID_BUILD_OPTIONS) {
    const std::string log = query_text(clGetProgramBuildInfo, program.get(), device.id,
                                       cl_program_build_info{CL_PROGRAM_BUILD_LOG});
    throw build_error{
        fmt::format("building for {} with options '{}' failed:\n{}", device.name, options_, log),
        status};
  }
  check(status, "building a program");
  if (!cacheable_) return program;
  if (read_identity() != identity_) {
    throw error{"a file that this source includes has changed; make a new opencl::program"};
  }
  if (const std::string binary = binary_of(program.get(), device.id); !binary.empty()) {
    disk_cache::shared().store(key, binary);
  }
  return program;
}

// Null if the driver no longer takes it.
owned<cl_program> builder::from_binary(cl_device_id device, const std::string& binary) const {
  const std::size_t bytes = binary.size();
  const auto* data = reinterpret_cast<const unsigned char*>(binary.data());
  owned<cl_program> program{
      clCreateProgramWithBinary(context(), 1, &device, &bytes, &data, nullptr, nullptr)};
  if (program &&
      clBuildProgram(program.get(), 1, &device, options_.c_str(), nullptr, nullptr) != CL_SUCCESS) {
    return nullptr;
  }
  return program;
}

}  // namespace constmem::detail::opencl
