#pragma once

#include <cstddef>
#include <string_view>
#include <vector>

namespace constmem::detail {

struct token {
  std::string_view text;  ///< A word, a whole literal or one other character.
  std::size_t offset;
  bool in_directive;
};

/// Splits C-like source, without its comments. Enough to find parameter lists.
std::vector<token> tokenize(std::string_view source);

}  // namespace constmem::detail
