#include "cuda/launch/parameters.hpp"

#include <constmem/error.hpp>

#include <algorithm>
#include <cstring>

namespace constmem::detail::cuda {

void check_extents(const described_launch& launch, std::span<const view_layout> views) {
  for (std::size_t index = 0; index < views.size(); ++index) {
    const view_layout& view = views[index];
    const argument& given = launch.arguments[index];
    if (view.rank == 0 || !given.type.has_table() || given.type.table.rank == 0) continue;
    check_static_extents(shape_for(view, launch.tables[given.table].shape), view.extents, view.rank,
                         "the kernel's");
  }
}

void check_symbols(const described_launch& launch) {
  for (const argument& each : launch.arguments) {
    if (each.part == nullptr) continue;
    const auto& [variable, name, variable_bytes, offset, is_typed] = *each.part;
    if (variable == nullptr) throw error{"only a jit::program's symbols are bound by name"};
    const std::size_t bytes = launch.tables[each.table].bytes;
    const std::size_t room = variable_bytes - std::min(offset, variable_bytes);
    if (bytes > room) throw capacity_error{"the bound symbol", bytes, room};
    for (const argument& other : std::span{launch.arguments.data(), &each}) {
      if (other.part != nullptr && other.part->variable == variable &&
          other.part->offset < offset + bytes &&
          offset < other.part->offset + launch.tables[other.table].bytes) {
        throw error{"one launch binds the same symbol twice, and the parts overlap"};
      }
    }
  }
}

kernel_parameters::kernel_parameters(const described_launch& launch,
                                     std::span<const view_layout> views, const runnable& code)
    : launch_{launch}, views_{views}, code_{code}, pointers_{2 * views.size() + 2} {
  for (const argument& each : launch.arguments.first(views.size()))
    table_count_ += each.type.has_table() ? 1U : 0U;
  needed_ =
      lay_out(code.places, launch.tables.first(table_count_), launch.shared_bytes, offsets_.data());
}

void kernel_parameters::add_claims(inline_list<claim, max_tables_and_symbols>& claims) const {
  for (std::size_t table = 0; table < table_count_; ++table) {
    if (!needs_claim(table)) continue;
    claims.add({&launch_.tables[table],
                code_.places[table] == place::constant ? code_.function.arena : bank{}});
  }
}

void** kernel_parameters::point_at(std::span<const claim> claims) {
  void** pointers = pointers_.data();
  auto next_claim = claims.begin();
  for (std::size_t index = 0; index < views_.size(); ++index) {
    const argument& each = launch_.arguments[index];
    pointers[index] = const_cast<void*>(each.data);
    pointers[views_.size() + index] = block_.data();  // Beside a value, it is ignored.
    if (!each.type.has_table()) continue;
    write_table(each.table, views_[index], needs_claim(each.table) ? &*next_claim++ : nullptr);
    pointers[index] = tables_[each.table].each;
    pointers[views_.size() + index] = &tables_[each.table].global;
  }
  const bool has_functor = launch_.arguments.size() > views_.size() &&
                           launch_.arguments[views_.size()].type.kind == argument_kind::function;
  pointers[2 * views_.size()] =
      has_functor ? const_cast<void*>(launch_.arguments[views_.size()].data) : block_.data();
  pointers[2 * views_.size() + 1] = block_.data();
  return pointers;
}

bool kernel_parameters::needs_claim(std::size_t table) const {
  const place where = code_.places[table];
  return launch_.tables[table].bytes > 0 && (where == place::global || where == place::shared ||
                                             (where == place::constant && code_.function.arena));
}

void kernel_parameters::write_table(std::size_t table, const view_layout& view,
                                    const claim* placed) {
  const table_values& values = launch_.tables[table];
  const bool in_arena = placed != nullptr && placed->in_arena();
  const auto offset =
      static_cast<unsigned>((in_arena ? placed->start : offsets_[table]) / unit_bytes);
  table_bytes& target = tables_[table];
  target = {{}, placed == nullptr || in_arena ? 0 : placed->start};
  if (code_.places[table] == place::parameter && values.bytes > 0) {
    std::memcpy(&block_[offsets_[table]], values.host.data(), values.bytes);
  }

  const auto write = [&](const auto& value) { std::memcpy(target.each, &value, sizeof value); };
  if (code_.is_entry) {
    const auto length = static_cast<unsigned>(round_up(values.bytes, unit_bytes) / unit_bytes);
    return write(table_descriptor{target.global / unit_bytes, offset, length, values.shape});
  }
  if (code_.places[table] == place::constant) return write(arena_handle{offset, values.shape.size});
  write_view(target.each, view, target.global, values.shape);
}

}  // namespace constmem::detail::cuda
