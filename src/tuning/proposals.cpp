#include "tuning/proposals.hpp"

#include <algorithm>
#include <array>

#include "tables/array_headers.hpp"
#include "tuning/baked_image.hpp"

namespace constmem::detail {
namespace {

constexpr std::array likeliest_first{place::baked, place::parameter, place::shared, place::global,
                                     place::constant};

/// Up to this size the parameters cost a launch nothing, so the other constant bank cannot win.
constexpr std::size_t free_parameter_bytes = 1024;

constexpr std::size_t most_known_parameter_bytes = 4096;

/// What is worth trying in a place, for all of a launch's tables together.
std::size_t room_in(place where) {
  switch (where) {
    case place::constant:
      return std::size_t{48} << 10;
    case place::parameter:
      return std::size_t{31} << 10;
    case place::shared:
      return std::size_t{96} << 10;
    case place::baked:
      return max_baked_bytes;
    default:
      return max_image_bytes * max_tables;
  }
}

class proposer {
 public:
  proposer(const described_launch& launch, const std::vector<fact>& stable, place_set usable)
      : launch_{launch}, stable_{{}, stable}, usable_{usable} {
    for (std::size_t index = 0; const argument& each : launch.arguments) {
      if (each.type.has_table()) untuned[each.table] = safest(each.type.table.untuned());
      if (each.type.table.is_tuned) tuned.push_back(index);
      ++index;
    }
  }

  /// Moves the table of argument `index`, and says whether it could.
  bool move(place_list& places, std::size_t index, place where) const {
    const argument& given = launch_.arguments[index];
    const place_set allowed = given.type.table.allowed() & usable_;
    const std::size_t bytes = launch_.tables[given.table].bytes;
    if (!contains(allowed, where)) return false;
    if (where == place::baked && !stable_.knows(index, fact::about::digest)) return false;
    // The known members of a record with vectors fold best in the arena.
    if (where == place::constant && contains(allowed, place::parameter) &&
        bytes <= free_parameter_bytes && array_headers::of(launch_.tables[given.table]) == nullptr)
      return false;
    std::size_t taken = bytes;
    for (std::size_t other = 0; other < launch_.tables.size(); ++other) {
      if (other != given.table && places[other] == where) taken += launch_.tables[other].bytes;
    }
    const bool is_own_symbol = given.type.table.is_bound && where == place::constant;
    if (taken > room_in(where) && !is_own_symbol) return false;
    places[given.table] = where;
    return true;
  }

  [[nodiscard]] candidate propose(const place_list& places, bool unrolls, bool knows_block) const {
    candidate result{places, stable_.facts, true, unrolls};
    std::erase_if(result.facts, [&](const fact& each) {
      if (each.subject == fact::about::block)
        return !knows_block && each.offset < launch_.block.size();
      return each.subject == fact::about::digest &&
             places[launch_.arguments[each.argument].table] != place::baked;
    });
    return result;
  }

  place_list untuned{};
  std::vector<std::size_t> tuned;

 private:
  const described_launch& launch_;
  candidate stable_;
  place_set usable_;
};

}  // namespace

std::vector<candidate> first_proposals(const described_launch& launch,
                                       const std::vector<fact>& stable, place_set usable) {
  const proposer rules{launch, stable, usable};
  std::vector<candidate> proposals;
  for (const place where : likeliest_first) {
    place_list places = rules.untuned;
    bool has_moved = false;
    for (const std::size_t index : rules.tuned)
      has_moved = rules.move(places, index, where) || has_moved;
    if (has_moved) proposals.push_back(rules.propose(places, true, false));
  }
  return proposals;
}

std::optional<candidate> in_parameters(candidate asked, const described_launch& launch) {
  std::size_t bytes = 0;
  for (const argument& each : launch.arguments) {
    const table_info& table = each.type.table;
    if (!(table.knows_extents || table.knows_members) || table.places != 0 ||
        table.source != origin::host || table.is_bound)
      continue;
    const std::size_t more = launch.tables[each.table].bytes;
    if (more == 0 || bytes + more > most_known_parameter_bytes) continue;
    bytes += more;
    asked.places[each.table] = place::parameter;
    asked.is_proposed = true;
  }
  return asked.is_proposed ? std::optional{std::move(asked)} : std::nullopt;
}

std::vector<candidate> neighbours_of(const candidate& best, const described_launch& launch,
                                     const std::vector<fact>& stable, place_set usable) {
  const proposer rules{launch, stable, usable};
  // Told the block's size, the assembler spends more registers, which helps about as often as not.
  std::vector<candidate> proposals{rules.propose(best.places, best.unrolls, true),
                                   rules.propose(best.places, false, best.knows_block())};
  for (const place where : likeliest_first) {
    for (const std::size_t index : rules.tuned) {
      place_list places = best.places;
      if (rules.move(places, index, where))
        proposals.push_back(rules.propose(places, best.unrolls, best.knows_block()));
    }
  }
  return proposals;
}

}  // namespace constmem::detail
