#include "support/settings.hpp"

#include <constmem/detail/places.hpp>
#include <constmem/error.hpp>
#include <constmem/placements.hpp>

#include <fmt/core.h>

#include <charconv>
#include <cstdlib>
#include <string_view>

namespace constmem::detail {
namespace {

std::string_view variable(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

void read_count(const char* name, std::size_t& count) {
  const std::string_view text = variable(name);
  if (text.empty()) return;
  const char* last = text.data() + text.size();
  const auto [end, status] = std::from_chars(&text.front(), last, count);
  if (status != std::errc{} || end != last) {
    throw error{fmt::format("{} is '{}', but must be a whole number with no unit", name, text)};
  }
}

std::optional<place> read_place() {
  const std::string_view text = variable("CONSTMEM_PLACE");
  if (text.empty()) return std::nullopt;
  for (const place each : safest_first) {
    if (text == name_of(each)) return each;
  }
  throw error{fmt::format(
      "CONSTMEM_PLACE is '{}', but must be constant, parameter, shared, global or baked", text)};
}

std::filesystem::path read_cache_directory() {
  using std::filesystem::path;
  if (const path own = variable("CONSTMEM_CACHE_DIR"); !own.empty()) return absolute(own);
  if (const path xdg = variable("XDG_CACHE_HOME"); xdg.is_absolute()) return xdg / "constmem";
  if (const path home = variable("HOME"); !home.empty()) return home / ".cache" / "constmem";
  return {};
}

}  // namespace

settings settings::from_environment() {
  settings result;
  result.log = !variable("CONSTMEM_LOG").empty() && variable("CONSTMEM_LOG") != "0";
  result.pinned_place = read_place();
  result.cache_directory = read_cache_directory();
  read_count("CONSTMEM_CACHE_BYTES", result.cache_bytes);
  read_count("CONSTMEM_LOADED_MODULES", result.loaded_modules);
  return result;
}

const settings& settings::get() {
  // Never destroyed, because static destructors may launch.
  static const settings& once = *new settings{from_environment()};
  return once;
}

}  // namespace constmem::detail
