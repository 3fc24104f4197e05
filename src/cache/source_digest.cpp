#include "cache/source_digest.hpp"

#include <constmem/error.hpp>

#include <fmt/format.h>

#include <cerrno>
#include <fstream>
#include <iterator>
#include <set>
#include <system_error>
#include <vector>

namespace constmem::detail {
namespace {

namespace fs = std::filesystem;
constexpr std::size_t npos = std::string_view::npos;

/// Without the backslashes that join lines, which may stand in the middle of a word.
std::string joined_lines(std::string_view source) {
  std::string joined;
  for (std::size_t at = 0; at < source.size(); ++at) {
    const std::size_t next = source[at] == '\\' ? source.find_first_not_of(" \t\r", at + 1) : npos;
    if (next != npos && source[next] == '\n') {
      at = next;
    } else {
      joined += source[at];
    }
  }
  return joined;
}

/// Skips blanks and block comments.
std::string_view next_token(std::string_view text) {
  for (;;) {
    text.remove_prefix(std::min(text.find_first_not_of(" \t\f\v"), text.size()));
    if (!text.starts_with("/*")) return text;
    text.remove_prefix(std::min(text.find("*/", 2), text.size() - 2) + 2);
  }
}

// Neither NVRTC nor OpenCL lists what it read. So this follows whatever might be an include, under
// any `#if` and in any comment or string, to every file that it might name.
class include_walk {
 public:
  include_walk(digest start, std::span<const fs::path> directories)
      : key{start}, directories_{directories} {}

  /// False if some file's name cannot be known.
  bool add(std::string_view as_saved, const std::vector<fs::path>& own_directories) {
    key = key.with(as_saved);
    if (as_saved.contains("?\?=") || as_saved.contains("?\?/")) return false;  // Trigraphs.
    const std::string joined = joined_lines(as_saved);
    const std::string_view source = joined;
    for (const std::string_view mark : {"#", "%:", "__has_"}) {
      for (std::size_t at = source.find(mark); at != npos; at = source.find(mark, at + 1)) {
        std::string_view rest = next_token(source.substr(at + mark.size()));
        const std::string_view word =
            rest.substr(0, rest.find_first_not_of("abcdefghijklmnopqrstuvwxyz_"));
        if (word != "include" && word != "include_next" && word != "import" && word != "embed")
          continue;
        rest = next_token(rest.substr(word.size()));
        if (mark == "__has_" && !rest.starts_with('(')) continue;
        if (mark == "__has_") rest = next_token(rest.substr(1));
        if (rest.starts_with('"') || rest.starts_with('<')) {
          const char* ends = rest.starts_with('"') ? "\"\n" : ">\n";
          if (!follow(rest.substr(1, rest.find_first_of(ends, 1) - 1), own_directories))
            return false;
        } else if (!next_token(source.substr(source.rfind('\n', at) + 1)).starts_with("//")) {
          return false;
        }
      }
    }
    return true;
  }

  digest key;

 private:
  bool follow(const fs::path& name, std::vector<fs::path> folders) {
    folders.insert(folders.end(), directories_.begin(), directories_.end());
    for (const fs::path& folder : folders) {
      std::error_code missing;
      const fs::path file = fs::canonical(folder / name, missing);
      const bool exists = !missing && fs::is_regular_file(file, missing);
      key = key.with(exists ? file.native() : "");
      if (!exists) continue;
      // A link's neighbours are those beside the link, or for some compilers beside its target.
      const fs::path beside_link = fs::canonical((folder / name).parent_path(), missing);
      if (seen_.emplace(file, beside_link).second &&
          !add(read_file(file), {beside_link, file.parent_path()})) {
        return false;
      }
    }
    return true;
  }

  std::span<const fs::path> directories_;
  std::set<std::pair<fs::path, fs::path>> seen_;
};

}  // namespace

std::string read_file(const fs::path& path) {
  std::ifstream input{path, std::ios::binary};
  const int cause = input ? EISDIR : errno;
  if (!input || fs::is_directory(path)) {
    throw error{
        fmt::format("cannot read {}: {}", path.string(), std::generic_category().message(cause))};
  }
  return {std::istreambuf_iterator{input}, {}};
}

std::string plain_source(std::string_view source) {
  if (source.starts_with("\xEF\xBB\xBF")) source.remove_prefix(3);
  if (source.contains('\0')) {
    throw error{"the source holds zero bytes, as UTF-16 does; save it as UTF-8"};
  }
  std::string plain{source};
  for (std::size_t at = 0; at < plain.size(); ++at) {
    if (plain[at] == '\r' && plain[at + 1] != '\n') plain[at] = '\n';
  }
  return plain;
}

std::string as_literal(std::string_view text) { return fmt::format("{:?}", text); }

std::optional<digest> with_source(digest key, std::string_view source,
                                  std::span<const fs::path> directories, const fs::path& name) {
  include_walk walk{key, directories};
  if (!walk.add(source, {".", "." / name.parent_path()})) return std::nullopt;
  return walk.key;
}

}  // namespace constmem::detail
