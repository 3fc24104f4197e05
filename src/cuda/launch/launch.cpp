// One launch, from the choice of a variant to the driver call.

#include <constmem/error.hpp>

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <utility>

#include "cuda/launch/inline_list.hpp"
#include "cuda/modules/context.hpp"
#include "support/trace.hpp"

namespace constmem::detail::cuda {
namespace {

std::uint64_t volume(const dim3& size) { return std::uint64_t{size.x} * size.y * size.z; }

bool has_attribute(const launch_config& config, cudaLaunchAttributeID id) {
  // Both flags that matter here are the `int` at the start of the value.
  return std::ranges::any_of(config.attributes.get(), [&](const cudaLaunchAttribute& each) {
    return each.id == id && each.val.cooperative != 0;
  });
}

class launcher {
 public:
  launcher(context& owner, kernel& target, const launch_request& request)
      : owner_{owner}, kernel_{target}, request_{request}, config_{*request.config} {}

  void run() {
    find_candidates();
    if (request_.prepare_only) return prepare();
    while (has_choice(candidates_)) {
      place tried{};
      try {
        return choose_and_run(tried);
      } catch (const capacity_error&) {
        // Leases and graphs can take the arena's room at any time; the other candidates remain.
        if (tried != place::constant && tried != place::baked) throw;
        owner_.tables.count_spill();
        candidates_ &= ~bit_of(tried);
      }
    }
    run_in(safest(candidates_));
  }

 private:
  // For each place, the first variant that can run, which is the fastest of them.
  void find_candidates() {
    std::optional<shortage> lacking;
    bool fits_somewhere = false;
    for (std::size_t index = 0; index < kernel_.variants.size(); ++index) {
      const auto& [plan, function] = kernel_.variants[index];
      if (contains(candidates_, plan.candidate) || (plan.owns_shared && config_.shared_bytes > 0))
        continue;
      const footprint needed = lay_out(plan.places, request_.tables, config_.shared_bytes);
      const std::optional<shortage> missing =
          find_shortage(needed, function.room, config_.shared_bytes);
      if (missing) {
        lacking = missing;
        if (missing->where == place::constant && kernel_.placement) owner_.tables.count_spill();
        continue;
      }
      std::size_t& chosen = variant_of_[static_cast<unsigned>(plan.candidate)];
      if (!std::exchange(fits_somewhere, true)) last_resort_ = index;
      if (!can_start(function, needed)) continue;
      chosen = index;
      candidates_ |= bit_of(plan.candidate);
    }
    if (candidates_ != 0) return;
    if (lacking && !fits_somewhere) lacking->raise();
    // The driver's own error says best what is wrong with the block or the grid.
    const place only = kernel_.variants[last_resort_].plan.candidate;
    variant_of_[static_cast<unsigned>(only)] = last_resort_;
    candidates_ = bit_of(only);
  }

  [[nodiscard]] bool can_start(const device_function& function, const footprint& needed) const {
    const std::uint64_t threads = volume(config_.block);
    if (threads > static_cast<std::uint64_t>(function.max_threads)) return false;
    if (function.handle == nullptr || !has_attribute(config_, cudaLaunchAttributeCooperative)) {
      return true;
    }
    int blocks = 0;
    check(driver().cuOccupancyMaxActiveBlocksPerMultiprocessor(
              &blocks, function.handle, static_cast<int>(threads), needed.shared),
          "finding a kernel's occupancy");
    const int resident = blocks * owner_.device.properties().multiprocessors;
    return std::cmp_less_equal(volume(config_.grid), resident);
  }

  void prepare() {
    for (const place each : safest_first) {
      if (contains(candidates_, each)) {
        kernel_.resolve(variant_of_[static_cast<unsigned>(each)], request_.tables);
      }
    }
  }

  void choose_and_run(place& chosen) {
    tuner& placement = *kernel_.placement;  // NOLINT(bugprone-unchecked-optional-access)
    const launch_class kind = launch_class::of(candidates_, request_.tables,
                                               volume(config_.grid) * volume(config_.block));
    if (const std::optional<place> known = placement.settled(kind)) return run_in(chosen = *known);

    // Events would be captured, or would stand between kernels that are meant to overlap.
    const bool may_try =
        !stream().capturing() &&
        !has_attribute(config_, cudaLaunchAttributeProgrammaticStreamSerialization);
    tuner::decision decided = placement.choose(kind, may_try);
    chosen = decided.where;
    if (!decided.is_trial()) return run_in(chosen);

    const trace_range traced{"constmem trial"};
    kernel_.resolve(variant_of_[static_cast<unsigned>(chosen)], request_.tables);  // Not timed.
    auto timer = std::make_unique<trial_timer>(owner_.timers, config_.stream.get());
    run_in(chosen);
    const double host_microseconds = timer->stop();
    decided.submit(host_microseconds, [&] { return std::move(timer); });
  }

  void run_in(place candidate) {
    const std::size_t index = variant_of_[static_cast<unsigned>(candidate)];
    const place_list places = kernel_.variants[index].plan.places;
    const kernel::runnable code = kernel_.resolve(index, request_.tables);
    const device_function& function = *code.function;
    const footprint needed = lay_out(places, request_.tables, config_.shared_bytes, request_.wires);
    if (code.module) check_built(function, needed);
    if (code.module && stream().capturing())
      owner_.tables.share_with_graph(stream(), {&code.module->graphs});

    // The driver copies as many bytes as the variant declares, set or not.
    alignas(max_alignment) std::byte block[round_up(max_parameter_bytes, max_alignment)];
    request_.parameters[0] = block;
    inline_list<claim, 2 * std::size_t{max_tables}> claims;
    inline_list<table_descriptor*, max_tables> claimed;
    for (std::size_t table = 0; table < request_.tables.size(); ++table) {
      const table_values& values = request_.tables[table];
      table_descriptor& wire = request_.wires[table];
      const place where = place_of(places, static_cast<int>(table));
      if (values.bytes == 0 || where == place::baked) continue;
      if (where == place::parameter) {
        std::memcpy(block + std::size_t{wire.offset} * unit_bytes, values.host.data(),
                    values.bytes);
      } else if (where != place::constant || function.arena) {
        claims.add({&values, where == place::constant ? function.arena : bank{}});
        claimed.add(&wire);
      }
    }
    if (claims.items().empty() && request_.symbols.empty()) {
      return enqueue(function, needed, config_.stream.get());
    }

    inline_list<symbol_fill, max_tables> fills;
    for (const bound_symbol* each : request_.symbols)
      fills.add({&symbol_at(each->symbol), &each->values});
    symbol_turn turn{stream(), fills.items()};
    for (const symbol_fill& each : fills.items()) {
      if (turn.needs_staging()) claims.add({each.values});
    }
    const reservation reserved{owner_.tables, stream(), claims.items()};
    for (std::size_t next = 0; table_descriptor* wire : claimed.items()) {
      const claim& placed = claims.items()[next++];
      if (placed.in_arena()) wire->offset = static_cast<unsigned>(placed.start / unit_bytes);
      wire->global_units = placed.start / unit_bytes;
    }
    const auto enqueue_on = [&](void* target) {
      enqueue(function, needed, static_cast<CUstream>(target));
    };
    turn.run(reserved, claims.items().subspan(claimed.items().size()), std::ref(enqueue_on));
  }

  // Until it was built, the limits of this code were a guess.
  void check_built(const device_function& function, const footprint& needed) const {
    if (const auto missing = find_shortage(needed, function.room, config_.shared_bytes)) {
      missing->raise();
    }
    if (has_choice(candidates_) && !can_start(function, needed)) {
      shortage{place::baked, needed.baked, 0}.raise();
    }
  }

  symbol& symbol_at(const void* variable) {
    if (symbol* known = owner_.symbols.find(variable)) return *known;
    return owner_.symbols.insert(variable,
                                 std::make_unique<symbol>(owner_.tables, find_symbol(variable)));
  }

  void enqueue(const device_function& function, const footprint& needed, CUstream target) const {
    static_assert(sizeof(CUlaunchAttribute) == sizeof(cudaLaunchAttribute));
    const std::span<const cudaLaunchAttribute> attributes = config_.attributes.get();
    const dim3& grid = config_.grid;
    const dim3& block = config_.block;
    const CUlaunchConfig launch{
        grid.x,
        grid.y,
        grid.z,
        block.x,
        block.y,
        block.z,
        static_cast<unsigned>(std::min<std::size_t>(needed.shared, ~0U)),
        target,
        reinterpret_cast<CUlaunchAttribute*>(const_cast<cudaLaunchAttribute*>(attributes.data())),
        static_cast<unsigned>(attributes.size())};
    void** parameters = request_.parameters + (kernel_.is_entry ? 0 : entry_parameters);
    const CUresult status =
        driver().cuLaunchKernelEx(&launch, function.handle, parameters, nullptr);
    if (status == CUDA_SUCCESS) return;
    raise(status, fmt::format("launching {} with a grid of {} x {} x {} and blocks of {} x {} x {} "
                              "(at most {} threads)",
                              kernel_.name, grid.x, grid.y, grid.z, block.x, block.y, block.z,
                              function.max_threads));
  }

  const stream_info& stream() {
    if (!stream_) stream_ = describe_stream(config_.stream.get());
    return *stream_;
  }

  context& owner_;
  kernel& kernel_;
  const launch_request& request_;
  const launch_config& config_;
  std::optional<stream_info> stream_;
  place_set candidates_ = 0;
  std::array<std::size_t, place_count> variant_of_{};
  std::size_t last_resort_ = 0;
};

void check_symbols(std::span<const bound_symbol*> symbols) {
  std::ranges::sort(symbols, {}, &bound_symbol::symbol);
  if (std::ranges::adjacent_find(symbols, {}, &bound_symbol::symbol) != symbols.end()) {
    throw error{"one launch binds the same symbol twice"};
  }
  for (const bound_symbol* each : symbols) {
    if (each->values.bytes > each->symbol_bytes) {
      throw capacity_error{"the bound symbol", each->values.bytes, each->symbol_bytes};
    }
  }
}

}  // namespace

void launch(context& owner, kernel& target, const launch_request& request) {
  check_symbols(request.symbols);
  launcher{owner, target, request}.run();
}

}  // namespace constmem::detail::cuda
