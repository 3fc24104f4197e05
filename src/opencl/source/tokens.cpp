#include "opencl/source/tokens.hpp"

#include <algorithm>

namespace constmem::detail {
namespace {

bool is_word_character(char each) {
  return each == '_' || (each >= '0' && each <= '9') || (each >= 'a' && each <= 'z') ||
         (each >= 'A' && each <= 'Z');
}

/// The length of the line continuation, comment or blank that starts `rest`, or 0.
std::size_t ignored_length(std::string_view rest) {
  if (rest.starts_with("\\\n")) return 2;
  if (rest.starts_with("\\\r\n")) return 3;
  if (rest.starts_with("//")) return std::min(rest.find_first_of("\r\n"), rest.size());
  if (rest.starts_with("/*")) return std::min(rest.find("*/", 2), rest.size() - 2) + 2;
  return std::string_view{" \t\f\v"}.contains(rest.front()) ? 1 : 0;
}

std::size_t token_length(std::string_view rest) {
  const char first = rest.front();
  std::size_t length = 1;
  if (is_word_character(first)) {
    while (length < rest.size() && is_word_character(rest[length])) ++length;
  } else if (first == '"' || first == '\'') {
    while (length < rest.size() && rest[length] != first && rest[length] != '\n') {
      length += rest[length] == '\\' ? 2U : 1U;
    }
    // A lone quote, as in a digit separator or an `#error`, is a token by itself.
    length = length < rest.size() && rest[length] == first ? length + 1 : 1;
  }
  return length;
}

}  // namespace

std::vector<token> tokenize(std::string_view source) {
  std::vector<token> tokens;
  bool in_directive = false;
  for (std::size_t at = 0; at < source.size();) {
    const std::string_view rest = source.substr(at);
    if (rest.front() == '\n' || rest.front() == '\r') {
      in_directive = false;
      ++at;
    } else if (const std::size_t skipped = ignored_length(rest); skipped > 0) {
      at += skipped;
    } else {
      in_directive = in_directive || rest.front() == '#';
      tokens.push_back({rest.substr(0, token_length(rest)), at, in_directive});
      at += tokens.back().text.size();
    }
  }
  return tokens;
}

}  // namespace constmem::detail
