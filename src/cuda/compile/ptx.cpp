#include "cuda/compile/ptx.hpp"

#include <algorithm>
#include <cstring>
#include <sstream>
#include <utility>

#include "support/demangle.hpp"

namespace constmem::detail::cuda {
namespace {

constexpr std::size_t npos = std::string_view::npos;

/// The name that a line declares, as in `.visible .global .align 4 .b8 name[12] = {...};`.
std::string_view declared_name(std::string_view line) {
  const std::string_view head = line.substr(0, line.find_first_of("[=;"));
  if (!head.starts_with('.') || (head.find(".global ") == npos && head.find(".const ") == npos))
    return {};
  const std::string_view words = head.substr(0, head.find_last_not_of(' ') + 1);
  return words.substr(words.rfind(' ') + 1);
}

bool is_name_character(char each) {
  return std::isalnum(static_cast<unsigned char>(each)) != 0 || each == '_' || each == '$';
}

/// Whether the name stands anywhere but in its own declaration.
bool is_used(std::string_view text, std::string_view declared) {
  for (std::size_t at = text.find(declared); at != npos; at = text.find(declared, at + 1)) {
    const std::size_t end = at + declared.size();
    if (&text[at] != &declared.front() && at > 0 && end < text.size() &&
        !is_name_character(text[at - 1]) && !is_name_character(text[end])) {
      return true;
    }
  }
  return false;
}

/// The library's own, the compiler's, and the empty objects of libcu++.
bool is_generated(std::string_view name) {
  const auto has = [&](std::string_view part) { return name.find(part) != npos; };
  return has("constmem_baked_") || has("constmem_linked_arena") || has("8constmem6detail5arena") ||
         has("$") || has("__cudart_") || has("__unnamed_") || has("5__cpo");
}

std::string users_name(std::string_view mangled) {
  std::string name = demangle(std::string{mangled});
  // nvcc puts what is private to a file in namespaces of its own.
  for (const std::string_view added : {"_INTERNAL_", "(anonymous namespace)"}) {
    if (const std::size_t at = name.find(added); at != npos)
      name.erase(at, name.find("::", at) + 2 - at);
  }
  return name;
}

/// PTX writes an array as its bytes, and leaves out the zeros at the end.
std::vector<long long> numbers_in(std::string_view line) {
  std::istringstream fields{std::string{line.substr(line.find('[') + 1)}};
  fields.imbue(std::locale::classic());  // Another might take the commas for thousands.
  std::size_t size = 0;
  fields >> size;
  fields.ignore(static_cast<std::streamsize>(line.size()), '{');
  std::vector<unsigned char> bytes(size);
  for (unsigned char& each : bytes) {
    unsigned value = 0;
    if (!(fields >> value).ignore()) break;
    each = static_cast<unsigned char>(value);
  }
  std::vector<long long> numbers(size / sizeof(long long));
  std::memcpy(numbers.data(), bytes.data(), size);
  return numbers;
}

}  // namespace

ptx_module::ptx_module(std::string_view text) : without_unused_variables{text} {
  // Dropping one variable can leave another unused: one whose address it held.
  for (std::string whole; whole != without_unused_variables;) {
    whole = std::exchange(without_unused_variables, {});
    user_variables.clear();
    for (std::string_view rest = whole; !rest.empty();) {
      const std::string_view line = rest.substr(0, std::min(rest.find('\n'), rest.size() - 1) + 1);
      rest.remove_prefix(line.size());
      const std::string_view name = declared_name(line);
      if (name == static_extents_name) static_extents = numbers_in(line);
      if (!name.empty() && !is_used(whole, name)) continue;
      without_unused_variables += line;
      if (name.empty() || is_generated(name)) continue;
      user_variables.push_back({users_name(name), line.find(".const ") != npos});
    }
  }
}

}  // namespace constmem::detail::cuda
