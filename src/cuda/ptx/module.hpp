#pragma once

// Just enough of PTX's syntax to inspect and edit what NVIDIA's compilers write.

#include <string>
#include <string_view>
#include <vector>

namespace constmem::detail::cuda {

inline constexpr std::size_t npos = std::string_view::npos;

/// All its views point into the text that it was made from.
struct ptx_module {
  using names = std::vector<std::string_view>;

  /// One in global or constant memory.
  struct variable {
    std::string_view text;
    std::string_view name;
    bool is_constant;
    names initial;  ///< The names in its initialiser.

    [[nodiscard]] bool has_initialiser() const { return text.find('=') != npos; }
  };

  struct instruction {
    std::string_view text;  ///< With its guard and its semicolon.
    std::string_view opcode;
    names outputs;
    names inputs;
    names addresses;  ///< Those between square brackets.

    /// Whether it is `operation`, with any modifiers.
    [[nodiscard]] bool is(std::string_view operation) const {
      return opcode.substr(0, opcode.find('.')) == operation;
    }
    /// Whether an address that goes in may come out.
    [[nodiscard]] bool is_arithmetic() const;
    /// Such as "global"; empty for a generic access.
    [[nodiscard]] std::string_view space() const;
  };

  struct function {
    std::string_view header;  ///< All that comes before the body.
    std::string_view name;
    bool is_entry;
    std::vector<instruction> body;
  };

  explicit ptx_module(std::string_view ptx);

  /// Null if there is none.
  [[nodiscard]] const function* entry(std::string_view name) const;

  std::string_view text;
  std::vector<variable> variables;
  std::vector<function> functions;
};

/// Replacements of parts of a text, which must not overlap.
class text_edits {
 public:
  explicit text_edits(std::string_view text) : text_{text} {}

  void replace(std::string_view part, std::string with) {
    edits_.emplace_back(part, std::move(with));
  }
  void insert_after(std::string_view part, std::string added) {
    replace(part.substr(part.size()), std::move(added));
  }
  [[nodiscard]] std::string apply();

 private:
  std::string_view text_;
  std::vector<std::pair<std::string_view, std::string>> edits_;
};

}  // namespace constmem::detail::cuda
