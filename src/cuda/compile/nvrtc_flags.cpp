#include "cuda/compile/nvrtc_flags.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace constmem::detail::cuda {
namespace {

std::string trimmed(std::string_view text, std::string_view unwanted) {
  text.remove_prefix(std::min(text.find_first_not_of(unwanted), text.size()));
  return std::string{text.substr(0, text.find_last_not_of(" \t") + 1)};
}

bool is_one_of(std::string_view name, std::initializer_list<std::string_view> names) {
  return std::ranges::contains(names, name);
}

}  // namespace

// A value may follow as "-Ifoo", "-I=foo", "-I foo" or in a string of its own.
nvrtc_flags::nvrtc_flags(std::span<const std::string> flags) {
  for (const std::string& given : flags) {
    const std::string text = trimmed(given, " \t");
    if (!text.starts_with('-') && !flags_.empty()) {
      flags_.back().value += text;
      flags_.back().as_given.push_back(given);
      continue;
    }
    const std::string word = trimmed(text, "-");
    const bool is_joined = text.starts_with("-I") || text.starts_with("-D");
    const std::string name = word.substr(0, is_joined ? 1 : word.find_first_of("= \t"));
    flags_.push_back({name, trimmed(word.substr(name.size()), "= \t"), {given}});
  }
}

std::vector<std::filesystem::path> nvrtc_flags::include_folders() const {
  const std::vector<std::string> folders = values_of({"I", "include-path"});
  return {folders.begin(), folders.end()};
}

std::vector<nvrtc_flags::macro> nvrtc_flags::macros() const {
  const std::vector<std::string> removed = values_of({"U", "undefine-macro"});
  std::vector<macro> all;
  for (std::string each : values_of({"D", "define-macro"})) {
    std::string name = each.substr(0, each.find_first_of("=( "));
    if (std::ranges::contains(removed, name)) continue;
    const std::size_t equals = each.find('=');
    if (equals == std::string::npos) {
      each += " 1";
    } else {
      each[equals] = ' ';
    }
    all.push_back({std::move(name), each.substr(0, each.find('\n'))});
  }
  return all;
}

bool nvrtc_flags::reads_other_files() const {
  return !values_of({"use-pch", "optf", "options-file"}).empty();
}

std::vector<std::string> nvrtc_flags::for_compiler(const target& gpu, bool has_entry,
                                                   bool is_lto) const {
  std::vector<std::string> options;
  bool has_architecture = false;
  bool has_standard = false;
  for (const flag& each : flags_) {
    if (each.name == "std" && has_entry && is_one_of(each.value, {"c++03", "c++11", "c++14"})) {
      options.emplace_back("-std=c++17");
    } else if (!is_lto || !is_one_of(each.name, {"G", "device-debug"})) {
      options.insert(options.end(), each.as_given.begin(), each.as_given.end());
    }
    has_standard = has_standard || each.name == "std";
    has_architecture = has_architecture || is_one_of(each.name, {"arch", "gpu-architecture"});
  }
  if (!has_standard) options.emplace_back("-std=c++20");
  if (!has_architecture) options.push_back("-arch=" + gpu.for_compiler());
  return options;
}

std::vector<std::string> nvrtc_flags::for_linker() const {
  const auto is_on = [&](std::string_view name, bool otherwise) {
    const std::vector<std::string> values = values_of({name});
    return static_cast<int>(values.empty() ? otherwise
                                           : values.back() == "true" || values.back() == "1");
  };
  const bool fast = !values_of({"use_fast_math"}).empty();
  std::vector<std::string> options{fmt::format("-ftz={}", is_on("ftz", fast)),
                                   fmt::format("-prec-div={}", is_on("prec-div", !fast)),
                                   fmt::format("-prec-sqrt={}", is_on("prec-sqrt", !fast)),
                                   fmt::format("-fma={}", is_on("fmad", true))};
  for (const std::string& most : values_of({"maxrregcount"}))
    options.push_back("-maxrregcount=" + most);
  return options;
}

std::vector<std::string> nvrtc_flags::values_of(
    std::initializer_list<std::string_view> names) const {
  std::vector<std::string> values;
  for (const flag& each : flags_) {
    if (is_one_of(each.name, names)) values.push_back(each.value);
  }
  return values;
}

}  // namespace constmem::detail::cuda
