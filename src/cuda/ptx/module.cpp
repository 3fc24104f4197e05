#include "cuda/ptx/module.hpp"

#include <algorithm>
#include <array>
#include <cctype>

namespace constmem::detail::cuda {
namespace {

constexpr std::string_view blanks = " \t\r\n";

bool is_name_character(char each) {
  return std::isalnum(static_cast<unsigned char>(each)) != 0 || each == '_' || each == '$' ||
         each == '%';
}

std::string_view after(std::string_view text, std::string_view mark) {
  const std::size_t at = text.find(mark);
  return text.substr(at == npos ? text.size() : at + mark.size());
}

std::string_view skip_blanks(std::string_view text) {
  for (;;) {
    text.remove_prefix(std::min(text.find_first_not_of(blanks), text.size()));
    if (!text.starts_with("//") && !text.starts_with("/*")) return text;
    text = after(text, text.starts_with("//") ? "\n" : "*/");
  }
}

std::string_view leading_name(std::string_view text) {
  return text.substr(0, static_cast<std::size_t>(std::ranges::find_if_not(text, is_name_character) -
                                                 text.begin()));
}

/// Calls `found(name)` for each name, and `punctuation(character)` for the rest. Numbers and
/// modifiers, such as the `.x` of `%tid.x`, are skipped.
template <class Found, class Punctuation>
void scan(std::string_view text, Found found, Punctuation punctuation) {
  for (char before = ' '; !(text = skip_blanks(text)).empty();) {
    const std::string_view name = leading_name(text);
    if (name.empty()) {
      punctuation(text.front());
    } else if (before != '.' && std::isdigit(static_cast<unsigned char>(name.front())) == 0) {
      found(name);
    }
    before = text.front();
    text.remove_prefix(std::max<std::size_t>(name.size(), 1));
  }
}

ptx_module::names names_in(std::string_view text) {
  ptx_module::names all;
  scan(text, [&](std::string_view name) { all.push_back(name); }, [](char) {});
  return all;
}

ptx_module::instruction parse_instruction(std::string_view text) {
  ptx_module::instruction result{text, {}, {}, {}, {}};
  if (text.starts_with('@')) text = skip_blanks(text.substr(text.find_first_of(blanks)));
  result.opcode = text.substr(0, text.find_first_of(" \t\r\n;"));
  int brackets = 0;
  int braces = 0;
  bool is_first_operand = true;
  scan(
      text.substr(result.opcode.size()),
      [&](std::string_view name) {
        (brackets > 0       ? result.addresses
         : is_first_operand ? result.outputs
                            : result.inputs)
            .push_back(name);
      },
      [&](char each) {
        brackets += static_cast<int>(each == '[') - static_cast<int>(each == ']');
        braces += static_cast<int>(each == '{') - static_cast<int>(each == '}');
        if (each == ',' && brackets + braces == 0) is_first_operand = false;
      });
  return result;
}

/// The name after `.entry`, or after `.func` and its result.
std::string_view function_name(std::string_view header, bool is_entry) {
  std::string_view rest = skip_blanks(after(header, is_entry ? ".entry" : ".func"));
  if (rest.starts_with(".attribute")) rest = skip_blanks(after(rest, "))"));
  if (rest.starts_with('(')) rest = skip_blanks(after(rest, ")"));
  return leading_name(rest);
}

}  // namespace

bool ptx_module::instruction::is_arithmetic() const {
  constexpr std::array operations{"mov", "add", "sub", "mad", "selp", "cvt", "cvta", "and",
                                  "or",  "xor", "not", "neg", "shl",  "shr", "min",  "max"};
  return std::ranges::any_of(operations, [&](const char* name) { return is(name); });
}

std::string_view ptx_module::instruction::space() const {
  for (const std::string_view each : {".global", ".const", ".param", ".shared", ".local"}) {
    if (opcode.contains(each)) return each.substr(1);
  }
  return {};
}

ptx_module::ptx_module(std::string_view ptx) : text{ptx} {
  // These end with their line, and all other statements with a semicolon.
  constexpr std::array line_directives{".version", ".target", ".address_size",
                                       ".file",    ".loc\t",  ".loc "};
  int depth = 0;
  for (std::string_view rest = skip_blanks(ptx); !rest.empty(); rest = skip_blanks(rest)) {
    const auto take = [&](std::size_t length) {
      const std::string_view taken = rest.substr(0, length);
      rest.remove_prefix(taken.size());
      return taken;
    };
    const auto take_statement = [&] { return take(std::min(rest.find(';'), rest.size() - 1) + 1); };
    const std::string_view label = leading_name(rest);
    if (rest.starts_with('{') || rest.starts_with('}')) {
      depth += take(1) == "{" ? 1 : -1;
    } else if (std::ranges::any_of(line_directives,
                                   [&](const char* each) { return rest.starts_with(each); })) {
      rest = after(rest, "\n");
    } else if (rest.starts_with(".section")) {
      rest = after(rest, "}");
    } else if (!label.empty() && skip_blanks(rest.substr(label.size())).starts_with(':')) {
      rest = after(rest, ":");
    } else if (depth > 0 && !rest.starts_with('.')) {
      functions.back().body.push_back(parse_instruction(take_statement()));
    } else if (const std::size_t end = rest.find_first_of("{=;");
               depth == 0 && end != npos && rest[end] == '{') {
      const std::string_view header = take(end);
      const bool is_entry = header.contains(".entry");
      functions.push_back({header, function_name(header, is_entry), is_entry, {}});
    } else {
      const std::string_view statement = take_statement();
      const std::string_view head = statement.substr(0, statement.find_first_of("[=;"));
      const bool is_constant = head.contains(".const ");
      const bool is_data = (is_constant || head.contains(".global ")) && !head.contains(".func");
      if (is_data)
        variables.push_back(
            {statement, names_in(head).back(), is_constant, names_in(after(statement, "="))});
    }
  }
}

const ptx_module::function* ptx_module::entry(std::string_view name) const {
  const auto found = std::ranges::find(functions, name, &function::name);
  return found != functions.end() && found->is_entry ? &*found : nullptr;
}

std::string text_edits::apply() {
  // An insertion comes before a replacement that starts at the same place.
  std::ranges::sort(
      edits_, {}, [](const auto& each) { return std::pair{each.first.data(), each.first.size()}; });
  std::string result;
  const char* copied = text_.data();  // NOLINT(bugprone-suspicious-stringview-data-usage)
  for (const auto& [part, with] : edits_) {
    result.append(copied, std::to_address(part.begin())).append(with);
    copied = part.data() + part.size();
  }
  return result.append(copied, text_.data() + text_.size());
}

}  // namespace constmem::detail::cuda
