#pragma once

// Sets and lists of places. All of it runs at compile time for `launch<f>`, and at run time for
// source that the library builds.

#include <constmem/place.hpp>

#include <cstddef>

namespace constmem::detail {

inline constexpr unsigned place_count = 5;
/// Of one launch. It may bind as many symbols again.
inline constexpr std::size_t max_tables = 16;
inline constexpr std::size_t max_tables_and_symbols = 2 * max_tables;

/// One bit for each place.
using place_set = unsigned;

constexpr place_set bit_of(place where) { return 1U << static_cast<unsigned>(where); }
constexpr bool contains(place_set places, place wanted) { return (places & bit_of(wanted)) != 0; }
constexpr bool has_choice(place_set places) { return (places & (places - 1)) != 0; }

template <place... Places>
inline constexpr place_set set_of = (0U | ... | bit_of(Places));

/// From the place that is never far from the best to those that can be far from it.
inline constexpr place safest_first[] = {place::global, place::shared, place::parameter,
                                         place::constant, place::baked};

constexpr place safest(place_set places) {
  for (const place each : safest_first) {
    if (contains(places, each)) return each;
  }
  return place::global;
}

/// The place of each table of one launch. Entries past its tables are `constant`.
struct place_list {
  place each[max_tables_and_symbols];

  constexpr place& operator[](std::size_t table) { return each[table]; }
  constexpr place operator[](std::size_t table) const { return each[table]; }

  /// For any place but `constant`.
  [[nodiscard]] constexpr bool uses(place wanted) const {
    for (const place one : each) {
      if (one == wanted) return true;
    }
    return false;
  }

  friend constexpr bool operator==(const place_list& left, const place_list& right) {
    for (std::size_t table = 0; table < max_tables_and_symbols; ++table) {
      if (left[table] != right[table]) return false;
    }
    return true;
  }
};

template <class T, std::size_t Capacity>
struct short_list {
  T each[Capacity];
  std::size_t count;

  constexpr void add(const T& value) { each[count++] = value; }
  [[nodiscard]] constexpr const T* begin() const { return each; }
  [[nodiscard]] constexpr const T* end() const { return each + count; }
};

/// The ways to place tables that may each lie in a set of places, safest first. Tables with a
/// choice move together, so the ways do not multiply. One that may not follow stays in its safest
/// place.
constexpr short_list<place_list, place_count> plan_places(const place_set* tables,
                                                          std::size_t table_count) {
  place_set choices = 0;
  for (std::size_t table = 0; table < table_count; ++table) {
    if (has_choice(tables[table])) choices |= tables[table];
  }
  short_list<place_list, place_count> plans{};
  for (const place wanted : safest_first) {
    if (choices == 0 ? plans.count > 0 : !contains(choices, wanted)) continue;
    place_list places{};
    for (std::size_t table = 0; table < table_count; ++table) {
      places[table] = contains(tables[table], wanted) ? wanted : safest(tables[table]);
    }
    plans.add(places);
  }
  return plans;
}

}  // namespace constmem::detail
