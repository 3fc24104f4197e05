#include "opencl/source/instrument.hpp"

#include <fmt/core.h>

#include <cctype>
#include <map>
#include <optional>
#include <vector>

#include "opencl/source/tokens.hpp"

namespace constmem::detail::opencl {
namespace {

/// Only the preprocessor knows which tables are really there, so each of them defines the macro
/// that opens it.
class instrumenter {
 public:
  instrumenter(std::string_view source, std::string_view kernel, const std::string& prologue)
      : source_{source}, tokens_{tokenize(source)} {
    for (std::size_t at = 1; at + 2 < tokens_.size(); ++at) {
      const std::string_view word = tokens_[at].text;
      if (tokens_[at + 1].text != "(") continue;
      if (word == "CONSTMEM_TABLE") add_table(at);
      if (word == "CONSTMEM_SPACE" || word == "CONSTMEM_UNROLL" || word == "CONSTMEM_SIZE" ||
          word == "CONSTMEM_EXTENT")
        add_name(tokens_[at + 2].text);
      const std::string_view before = tokens_[at - 1].text;
      if (word != kernel || tokens_[at].in_directive || (before != "void" && before != ")"))
        continue;
      if (const std::optional<std::size_t> body = body_after(at))
        prologues_.emplace(*body, prologue);
    }
  }

  [[nodiscard]] std::string text() {
    added_.merge(prologues_);  // After the openings at the same offset.
    std::string result = defaults_ + "#line 1\n";
    std::size_t copied = 0;
    for (const auto& [offset, text] : added_) {
      result.append(source_.substr(copied, offset - copied)).append(text);
      copied = offset;
    }
    return result.append(source_.substr(copied));
  }

  std::set<std::string_view> table_names;

 private:
  void add_name(std::string_view name) {
    if (name.front() == '_' || std::isalpha(static_cast<unsigned char>(name.front())) != 0)
      table_names.insert(name);
  }

  void add_table(std::size_t at) {
    std::size_t end = at + 1;
    for (int depth = 0; end < tokens_.size(); ++end) {
      depth +=
          static_cast<int>(tokens_[end].text == "(") - static_cast<int>(tokens_[end].text == ")");
      if (depth == 0 || tokens_[end].text == ";") break;
    }
    if (end == tokens_.size() || tokens_[end].text != ")") return;
    add_name(tokens_[end - 1].text);
    const std::optional<std::size_t> body = body_after(end);
    if (tokens_[at].in_directive || !body) return;
    std::string arguments;
    for (std::size_t word = at + 1; word <= end; ++word)
      arguments.append(tokens_[word].text).append(" ");
    const std::string macro = fmt::format("CONSTMEM_OPENING_{}", at);
    defaults_ += fmt::format("#define {}\n", macro);
    added_.emplace(tokens_[at].offset,
                   fmt::format("\n#undef {0}\n#define {0} CONSTMEM_OPEN{1}\n", macro, arguments));
    added_.emplace(*body, " " + macro + " ");
  }

  /// The offset just inside the next brace; none if a semicolon comes first.
  [[nodiscard]] std::optional<std::size_t> body_after(std::size_t at) const {
    for (; at < tokens_.size() && (tokens_[at].in_directive || tokens_[at].text != ";"); ++at) {
      if (!tokens_[at].in_directive && tokens_[at].text == "{") return tokens_[at].offset + 1;
    }
    return std::nullopt;
  }

  std::string_view source_;
  std::vector<token> tokens_;
  std::string defaults_;
  std::multimap<std::size_t, std::string> added_;
  std::multimap<std::size_t, std::string> prologues_;
};

}  // namespace

instrumented_source instrument(std::string_view source, std::string_view kernel,
                               const std::string& prologue) {
  instrumenter edited{source, kernel, prologue};
  return {edited.text(), std::move(edited.table_names)};
}

}  // namespace constmem::detail::opencl
