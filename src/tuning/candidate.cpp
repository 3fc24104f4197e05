#include "tuning/candidate.hpp"

#include <constmem/placements.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <cstring>
#include <optional>

#include "tables/array_headers.hpp"
#include "tuning/baked_image.hpp"

namespace constmem::detail {
namespace {

using about = fact::about;

// Past these sizes, comparing at every launch would cost more than it is likely to gain.
constexpr std::size_t most_watched_value_bytes = 256;
constexpr std::size_t most_watched_record_bytes = 512;

std::uint64_t bits_at(const void* data, std::size_t offset, std::size_t bytes) {
  const std::byte* start = static_cast<const std::byte*>(data) + offset;
  std::uint64_t bits = 0;
  // Fixed sizes compile to one load.
  if (bytes == 4) {
    std::memcpy(&bits, start, 4);
  } else if (bytes == 8) {
    std::memcpy(&bits, start, 8);
  } else {
    std::memcpy(&bits, start, bytes);
  }
  return bits;
}

/// None if the launch has no such bytes.
std::optional<std::uint64_t> read(const fact& wanted, const described_launch& launch) {
  if (wanted.subject == about::block) {
    return wanted.offset < launch.block.size() ? launch.block[wanted.offset] : launch.shared_bytes;
  }
  const argument& given = launch.arguments[wanted.argument];
  if (wanted.subject == about::value) return bits_at(given.data, wanted.offset, wanted.bytes);
  const table_values& table = launch.tables[given.table];
  if (wanted.subject == about::digest) {
    const digest whole = digest_of(table);
    return wanted.offset == 0 ? whole.low : whole.high;
  }
  if (wanted.subject == about::contents) {
    if (wanted.offset + wanted.bytes > table.bytes) return std::nullopt;
    return bits_at(table.host.data(), wanted.offset, wanted.bytes);
  }
  if (wanted.offset < sizeof table.shape) return bits_at(&table.shape, wanted.offset, wanted.bytes);
  return table.bytes << 8 | table.alignment;
}

class fact_list {
 public:
  explicit fact_list(const described_launch& launch) : launch_{launch} {}

  /// Covers `part` with facts of up to `step` bytes, each of them aligned.
  void add(std::size_t index, about subject, byte_range part, std::size_t step = 8) {
    for (std::size_t at = part.offset, end = at + part.bytes; at < end;) {
      std::size_t bytes = step;
      while (at % bytes != 0 || at + bytes > end) bytes /= 2;
      add_one(index, subject, at, bytes);
      at += bytes;
    }
  }

  void add_one(std::size_t index, about subject, std::size_t offset, std::size_t bytes) {
    fact& added = facts_.emplace_back(fact{static_cast<std::uint16_t>(index), subject,
                                           static_cast<std::uint8_t>(bytes),
                                           static_cast<std::uint32_t>(offset), 0});
    added.bits = read(added, launch_).value_or(0);
  }

  /// The words of a struct, but for pairs of them that look like an address.
  void add_members(std::size_t index, about subject, const void* data, std::size_t bytes) {
    for (std::size_t at = 0; at < bytes; at += 8) {
      const std::size_t length = std::min<std::size_t>(8, bytes - at);
      const std::uint64_t pair = bits_at(data, at, length);
      // Mapped memory lies at the top of a 47- or 48-bit address space.
      const bool is_address = pair >> 44 == 0x7 || pair >> 44 == 0xf;
      if (!is_address) add(index, subject, {at, length}, 4);
    }
  }

  void add_extents(std::size_t index, const table_values& table) {
    add(index, about::shape, {0, sizeof table.shape + 8});
    const array_headers* headers = array_headers::of(table);
    if (headers == nullptr) return;
    for (const std::size_t each : headers->offsets)
      add(index, about::contents, {each, unit_bytes}, 4);
  }

  void add_as_asked(std::size_t index, bool is_baked) {
    const argument& given = launch_.arguments[index];
    if (given.type.is_known && given.type.type.kind != type_kind::pointer) {
      add(index, about::value, {0, given.bytes});
    }
    if (!given.type.has_table()) return;
    if (is_baked) return add(index, about::digest, {0, sizeof(digest)});
    if (given.type.table.knows_extents) add_extents(index, launch_.tables[given.table]);
    if (!given.type.table.knows_members) return;
    for (const byte_range& member :
         std::span{static_cast<const byte_range*>(given.data), given.bytes / sizeof(byte_range)}) {
      add(index, about::contents, member, 4);
    }
  }

  std::vector<fact> sorted() && {
    std::ranges::sort(facts_);
    facts_.erase(std::ranges::unique(facts_).begin(), facts_.end());
    return std::move(facts_);
  }

 private:
  const described_launch& launch_;
  std::vector<fact> facts_;
};

/// Such as "0-11, 16-19", for the bytes of a record's own struct.
std::string byte_ranges(std::span<const fact> facts, std::size_t struct_bytes) {
  std::vector<byte_range> ranges;
  for (const fact& each : facts) {
    if (each.offset >= struct_bytes) break;
    if (ranges.empty() || ranges.back().offset + ranges.back().bytes < each.offset)
      ranges.push_back({each.offset, 0});
    ranges.back().bytes =
        std::max(ranges.back().bytes, each.offset + each.bytes - ranges.back().offset);
  }
  std::string text;
  for (const byte_range& each : ranges) {
    text +=
        fmt::format("{}{}-{}", text.empty() ? "" : ", ", each.offset, each.offset + each.bytes - 1);
  }
  return text;
}

}  // namespace

bool fact::holds(const described_launch& launch) const { return read(*this, launch) == bits; }

candidate candidate::as_asked(const place_list& places, const described_launch& launch) {
  fact_list asked{launch};
  for (std::size_t index = 0; const argument& each : launch.arguments) {
    asked.add_as_asked(index++, each.type.has_table() && places[each.table] == place::baked);
  }
  return {places, std::move(asked).sorted()};
}

std::span<const fact> candidate::facts_about(std::size_t argument, about subject) const {
  return std::ranges::equal_range(facts, std::pair{argument, subject}, {}, [](const fact& each) {
    return std::pair<std::size_t, about>{each.argument, each.subject};
  });
}

digest candidate::key() const {
  const auto bytes_of = [](const auto* first, std::size_t count) {
    return std::string_view{reinterpret_cast<const char*>(first), count * sizeof *first};
  };
  return digest{static_cast<std::uint64_t>(is_proposed), static_cast<std::uint64_t>(unrolls)}
      .with(bytes_of(&places, 1))
      .with(bytes_of(facts.data(), facts.size()));
}

std::string candidate::source(const described_launch& launch) const {
  std::vector<std::string> each_argument;
  int symbols = 0;
  for (std::size_t index = 0; index < launch.arguments.size(); ++index) {
    const argument& given = launch.arguments[index];
    if (given.type.kind == argument_kind::function) continue;
    const bool is_bound = given.type.table.is_bound;
    symbols += is_bound ? 1 : 0;
    std::string text = is_bound ? fmt::format("values_{}", symbols) : fmt::format("_{}", index + 1);
    std::size_t known_bytes = 0;
    for (const fact& each : facts_about(index, about::value)) known_bytes += each.bytes;
    if (known_bytes > 0 && known_bytes == given.bytes) text = fmt::format("known({})", text);
    if (given.type.has_table()) {
      const place where = places[given.table];
      const std::string members =
          byte_ranges(facts_about(index, about::contents), given.type.type.bytes);
      if (where != place::baked && !is_bound && knows(index, about::shape))
        text = fmt::format("known_extents({})", text);
      if (where != place::baked && !members.empty()) {
        text = fmt::format("known</* the members at bytes {} */>({})", members, text);
      }
      if (where != (is_bound ? place::constant : place::global))
        text = fmt::format("placed<place::{}>({})", name_of(where), text);
      if (is_bound) text = fmt::format("bind(symbol_{}, {})", symbols, text);
    }
    each_argument.push_back(std::move(text));
  }
  return fmt::format("{}{}{}", fmt::join(each_argument, ", "),
                     knows_block() ? " /* with launch bounds */" : "",
                     unrolls ? "" : " /* with less unrolling */");
}

std::vector<fact> facts_of(const described_launch& launch) {
  fact_list all{launch};
  if (launch.block[0] != 0) {
    for (std::size_t index = 0; index <= launch.block.size(); ++index)
      all.add_one(0, about::block, index, 8);
  }
  for (std::size_t index = 0; index < launch.arguments.size(); ++index) {
    const argument& given = launch.arguments[index];
    const argument_type& type = given.type;
    all.add_as_asked(index, type.has_table() && type.table.untuned() == bit_of(place::baked));
    if (type.has_table()) {
      const table_values& table = launch.tables[given.table];
      all.add_extents(index, table);
      if (contains(type.table.allowed(), place::baked) && table.bytes <= max_baked_bytes)
        all.add_as_asked(index, true);
      if (type.table.rank > 0) continue;
      all.add_members(index, about::contents, table.host.data(),
                      std::min<std::size_t>(type.type.bytes, most_watched_record_bytes));
    } else if ((type.kind != argument_kind::value && type.kind != argument_kind::function) ||
               type.is_known) {
      continue;
    } else if (type.type.kind == type_kind::other) {
      // A struct that is aligned further may be a descriptor, which must stay where it is.
      if (given.bytes > most_watched_value_bytes || type.type.alignment > unit_bytes) continue;
      all.add_members(index, about::value, given.data, given.bytes);
    } else if (type.type.kind != type_kind::pointer) {
      all.add(index, about::value, {0, given.bytes});
    }
  }
  return std::move(all).sorted();
}

}  // namespace constmem::detail
