#include "cache/source_digest.hpp"

#include <constmem/error.hpp>

#include <fmt/format.h>

#include <cerrno>
#include <fstream>
#include <iterator>
#include <set>
#include <system_error>
#include <vector>

#include "opencl/tokens.hpp"

namespace constmem::detail {
namespace {

namespace fs = std::filesystem;

// Neither NVRTC nor OpenCL lists what it read, so this follows every include, whatever its `#if`.
class include_walk {
 public:
  include_walk(digest start, std::span<const fs::path> directories)
      : key{start}, directories_{directories} {}

  bool add(std::string_view source, const fs::path& own_directory) {
    key = key.with(source);
    if (source.find("include") == std::string_view::npos) return true;
    const std::vector<token> tokens = tokenize(source);
    for (std::size_t at = 1; at + 1 < tokens.size(); ++at) {
      const std::string_view word = tokens[at].text;
      const bool is_query = word == "__has_include";
      if (!is_query && (tokens[at - 1].text != "#" || !word.starts_with("include"))) continue;
      const std::size_t name_at = at + (is_query ? 2 : 1);
      if (name_at == tokens.size()) break;
      const std::string_view rest = source.substr(tokens[name_at].offset);
      if (rest.front() != '"' && rest.front() != '<') return false;
      if (!follow(rest.substr(1, rest.find_first_of("\">\n", 1) - 1), own_directory)) return false;
    }
    return true;
  }

  digest key;

 private:
  bool follow(const fs::path& name, const fs::path& own_directory) {
    std::vector<fs::path> folders{own_directory};
    folders.insert(folders.end(), directories_.begin(), directories_.end());
    for (const fs::path& folder : folders) {
      std::error_code missing;
      const fs::path file = fs::canonical(folder / name, missing);
      const bool exists = !missing && fs::is_regular_file(file, missing);
      key = key.with(exists);
      if (exists && seen_.insert(file).second && !add(read_file(file), file.parent_path())) {
        return false;
      }
    }
    return true;
  }

  std::span<const fs::path> directories_;
  std::set<fs::path> seen_;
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
  if (source.find('\0') != std::string_view::npos) {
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
                                  std::span<const fs::path> directories) {
  include_walk walk{key, directories};
  if (!walk.add(source, ".")) return std::nullopt;
  return walk.key;
}

}  // namespace constmem::detail
