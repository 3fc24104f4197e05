#include "cuda/compile/link_job.hpp"

#include <constmem/cuda/detail/variant_plan.hpp>

#include <algorithm>

#include "cuda/compile/hooks.hpp"
#include "tuning/launch_layout.hpp"

namespace constmem::detail::cuda {
namespace {

/// Exact if the tables' sizes are compiled in; otherwise one of a few sizes.
std::size_t parameter_bytes_for(const candidate& wanted, const described_launch& launch) {
  if (!wanted.places.uses(place::parameter)) return 0;
  const std::size_t exact = lay_out(wanted.places, launch.tables, 0).parameter;
  for (std::size_t index = 0; const argument& each : launch.arguments) {
    const bool varies = each.type.has_table() && wanted.places[each.table] == place::parameter &&
                        !wanted.knows(index, fact::about::shape);
    if (varies)
      return *std::ranges::lower_bound(parameter_sizes,
                                       std::min<std::size_t>(exact, max_parameter_bytes));
    ++index;
  }
  return exact;
}

void add_facts(known_bytes& known, std::size_t start, std::span<const fact> facts) {
  for (const fact& each : facts) {
    known.resize(std::max(known.size(), start + each.offset + each.bytes));
    for (std::size_t byte = 0; byte < each.bytes; ++byte)
      known[start + each.offset + byte] = static_cast<std::byte>(each.bits >> 8 * byte);
  }
}

link_job::symbol_values values_of(const candidate& wanted, const described_launch& launch,
                                  std::size_t index) {
  const argument& given = launch.arguments[index];
  link_job::symbol_values result{wanted.places[given.table], {}};
  if (result.where == place::baked) {
    const table_values& table = launch.tables[given.table];
    result.known.resize(given.part->offset);
    result.known.insert(result.known.end(), table.host.data(), table.host.data() + table.bytes);
  } else {
    add_facts(result.known, given.part->offset, wanted.facts_about(index, fact::about::contents));
  }
  return result;
}

}  // namespace

link_job::link_job(const candidate& wanted, const described_launch& launch)
    : hooks{hooks_for(wanted, launch)},
      copied{records_to_copy(wanted, launch)},
      copying_hooks{copied.empty() ? "" : hooks_for(wanted, launch, copied)},
      parameter_bytes{parameter_bytes_for(wanted, launch)},
      block_threads{wanted.knows_block() ? launch.block[0] * launch.block[1] * launch.block[2] : 0},
      unrolls{wanted.unrolls} {
  for (std::size_t index = 0; const argument& each : launch.arguments) {
    const table_info& table = each.type.table;
    // A place that the user has named is the user's to vouch for. Baked values lie in global
    // memory.
    if (each.type.kind == argument_kind::table && table.places == 0 &&
        !contains(set_of<place::global, place::baked>, wanted.places[each.table])) {
      moved.emplace(index, wanted.places[each.table]);
      is_untimed = !table.is_tuned;
    }
    if (table.is_bound) symbols.push_back(values_of(wanted, launch, index));
    if (wanted.knows(index, fact::about::value))
      add_facts(known_arguments[index], 0, wanted.facts_about(index, fact::about::value));
    ++index;
  }
}

digest link_job::key(const candidate& wanted, const described_launch& launch) {
  digest key =
      wanted.key().with(digest{parameter_bytes_for(wanted, launch),
                               wanted.places.uses(place::shared) ? launch.shared_bytes : 0});
  for (const argument& each : launch.arguments) {
    if (each.part != nullptr) key = key.with(each.part->offset);
  }
  return key;
}

}  // namespace constmem::detail::cuda
