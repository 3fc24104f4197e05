#include "cuda/compile/machine_code.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <optional>

#include "support/demangle.hpp"

namespace constmem::detail::cuda {
namespace {

constexpr std::string_view prefix = "__nv_static_";
constexpr std::size_t path_hash_length = 9;

std::size_t number_at(std::string_view digits) {
  std::size_t value = 0;
  std::from_chars(&digits.front(), &digits.back() + 1, value);
  return value;
}

/// Splits "__nv_static_<length>_<id>_<name>" into the id and the name.
std::pair<std::string_view, std::string_view> without_prefix(std::string_view mangled) {
  if (!mangled.starts_with(prefix)) return {{}, mangled};
  const std::size_t length = number_at(mangled.substr(prefix.size()));
  const std::string_view rest = mangled.substr(mangled.find('_', prefix.size()) + 1);
  return {rest.substr(0, length), rest.substr(std::min(length + 1, rest.size()))};
}

/// A namespace of the compiler's: "<length><kind><id>".
struct private_scope {
  std::size_t start;
  std::size_t end;
  std::string_view kind;
  std::string_view id;
};

std::optional<private_scope> first_private_scope(std::string_view name) {
  const std::size_t at = std::min(name.find("_INTERNAL_"), name.find("_GLOBAL__N__"));
  if (at == std::string_view::npos || at < 2) return std::nullopt;
  const std::string_view kind = name[at + 1] == 'I' ? "_INTERNAL" : "_GLOBAL__N_";
  // The name before it may end in a digit, but an id is never shorter than this.
  constexpr std::size_t shortest = 24;
  const std::size_t digits = at > 2 && number_at(name.substr(at - 2, 2)) < shortest ? 3 : 2;
  const std::size_t length =
      std::clamp(number_at(name.substr(at - digits, digits)), kind.size(), name.size() - at);
  return private_scope{at - digits, at + length, kind,
                       name.substr(at + kind.size(), length - kind.size())};
}

}  // namespace

std::string compilation_id(std::string_view mangled) {
  const auto [id, name] = without_prefix(mangled);
  const std::optional<private_scope> scope = first_private_scope(name);
  return std::string{scope ? scope->id : id};
}

std::string_view path_hash(std::string_view id) { return id.substr(0, path_hash_length); }

std::string renamed(std::string_view mangled, std::string_view id, bool with_prefix) {
  std::string result = with_prefix ? fmt::format("{}{}_{}_", prefix, id.size(), id) : "";
  std::string_view rest = without_prefix(mangled).second;
  while (const std::optional<private_scope> scope = first_private_scope(rest)) {
    result += fmt::format("{}{}{}{}", rest.substr(0, scope->start), scope->kind.size() + id.size(),
                          scope->kind, id);
    rest.remove_prefix(scope->end);
  }
  return result.append(rest);
}

std::string lasting_name(std::string_view mangled) {
  return renamed(mangled, path_hash(compilation_id(mangled)));
}

std::string users_name(std::string_view mangled) {
  std::string name = demangle(std::string{without_prefix(mangled).second});
  for (const std::string_view added : {"_INTERNAL_", "(anonymous namespace)"}) {
    if (const std::size_t at = name.find(added); at != std::string_view::npos)
      name.erase(at, name.find("::", at) + 2 - at);
  }
  return name;
}

}  // namespace constmem::detail::cuda
