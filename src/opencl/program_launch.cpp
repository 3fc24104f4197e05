// One launch of a program's kernel, from the choice of a variant to the enqueue.

#include <constmem/error.hpp>
#include <constmem/opencl/program.hpp>

#include <algorithm>

#include "opencl/constant_budget.hpp"
#include "opencl/enqueue.hpp"
#include "opencl/program_state.hpp"
#include "opencl/trial.hpp"
#include "support/host_memory.hpp"
#include "support/trace.hpp"
#include "tuning/baked_image.hpp"
#include "tuning/launch_layout.hpp"

namespace constmem::detail::opencl {
namespace {

std::uint64_t volume(const constmem::opencl::range& size) {
  std::uint64_t product = 1;
  for (cl_uint axis = 0; axis < size.rank; ++axis) product *= size.sizes[axis];
  return product;
}

/// Each staged table is a `local` argument of its own, with the largest alignment.
std::size_t staged_bytes(const table_values& table) {
  return round_up(std::max<std::size_t>(table.bytes, 1), max_alignment);
}

class launcher {
 public:
  launcher(program_state& program, std::size_t kernel, const launch_request& request)
      : program_{program},
        request_{request},
        queue_{request.config.queue.get()},
        site_{program.site_for(kernel, queue_, request)} {
    find_candidates();
  }

  void prepare() {
    for (const place each : safest_first) {
      if (contains(candidates_, each)) variant_for(each);
    }
  }

  owned<cl_event> run() {
    while (has_choice(candidates_)) {
      tuner& placement = *site_.placement;  // NOLINT(bugprone-unchecked-optional-access)
      const launch_class kind =
          launch_class::of(candidates_, request_.tables, volume(request_.config.global));
      const std::optional<place> known = placement.settled(kind);
      tuner::decision decided =
          known ? tuner::decision{*known} : placement.choose(kind, trial_timer::can_time(queue_));
      if (const auto kernel = variant_for(decided.where)) return run_in(*kernel, decided);
    }
    tuner::decision only{safest(candidates_)};
    return run_in(*variant_for(only.where), only);
  }

 private:
  place_list& places_of(place candidate) { return places_[static_cast<unsigned>(candidate)]; }

  void find_candidates() {
    std::exception_ptr first_refusal;
    for (const variant_plan& plan : site_.plans) {
      if (plan.owns_shared || contains(site_.unbuildable, plan.candidate)) continue;
      try {
        const constant_budget budget{queue_.device.constant_bytes,
                                     queue_.device.constant_arguments};
        const place_list places = budget.fit(plan.places, request_.tables, site_.allowed);
        if (places != plan.places) ++queue_.device.spills;
        const std::optional<shortage> missing = find_shortage(places);
        if (missing && candidates_ == 0) missing->raise();
        const auto repeats = [&](place earlier) {
          return contains(candidates_, earlier) && places_of(earlier) == places;
        };
        if (missing || std::ranges::any_of(safest_first, repeats)) continue;
        places_of(plan.candidate) = places;
        candidates_ |= bit_of(plan.candidate);
      } catch (const error&) {
        if (!first_refusal) first_refusal = std::current_exception();
      }
    }
    if (candidates_ == 0) std::rethrow_exception(first_refusal);
  }

  [[nodiscard]] std::optional<shortage> find_shortage(place_list places) const {
    std::size_t taken = site_.static_local_bytes;
    footprint needed;
    for (const argument& each : request_.arguments) {
      if (each.table < 0) {
        if (each.value == nullptr) taken += round_up(each.bytes, max_alignment);
        continue;
      }
      const table_values& table = request_.tables[static_cast<std::size_t>(each.table)];
      if (place_of(places, each.table) == place::shared) needed.shared += staged_bytes(table);
      if (place_of(places, each.table) == place::baked) needed.baked += table.bytes;
    }
    const std::size_t local = queue_.device.local_bytes;
    return detail::find_shortage(
        needed, {.shared = local - std::min(local, round_up(taken, max_alignment))}, 0);
  }

  /// Null, with the candidate dropped, if it turns out unable to run while others remain.
  std::shared_ptr<program_state::built_kernel> variant_for(place candidate) {
    const place_set bit = bit_of(candidate);
    const bool has_others = candidates_ != bit;
    try {
      auto kernel = program_.variant(site_, places_of(candidate), request_.tables);
      if (!has_others || volume(request_.config.local) <= kernel->max_threads) return kernel;
    } catch (const build_error&) {
      // A helper may take one space only, for instance.
      if (!has_others) throw;
      site_.unbuildable |= bit;
    }
    candidates_ &= ~bit;
    return nullptr;
  }

  owned<cl_event> run_in(const program_state::built_kernel& kernel, tuner::decision& decided) {
    const place_list places = places_of(decided.where);
    launch_buffers buffers{queue_, request_, places};
    if (!decided.is_trial()) return enqueue(kernel, places, buffers);

    const trace_range traced{"constmem trial"};
    trial_timer timer{queue_};
    owned<cl_event> done = enqueue(kernel, places, buffers);
    timer.submit(decided, done.get());
    return done;
  }

  owned<cl_event> enqueue(const program_state::built_kernel& kernel, place_list places,
                          launch_buffers& buffers) const {
    locked_kernel locked{kernel.handle.get()};
    for (const argument& each : request_.arguments) {
      if (each.table < 0) {
        locked.add(each.bytes, each.value);
        continue;
      }
      const table_values& table = request_.tables[static_cast<std::size_t>(each.table)];
      cl_int8 shape{};
      shape.s[0] = table.shape.size;
      std::ranges::copy(table.shape.extents, &shape.s[1]);
      shape.s[7] = static_cast<cl_int>(round_up(table.bytes, unit_bytes) / unit_bytes);
      locked.add(sizeof(cl_mem), static_cast<const void*>(&buffers.of(each.table)));
      locked.add(sizeof shape, &shape);
      if (place_of(places, each.table) == place::shared) locked.add(staged_bytes(table), nullptr);
    }
    return buffers.enqueue(locked);
  }

  program_state& program_;
  const launch_request& request_;
  queue_info queue_;
  program_state::launch_site& site_;
  place_set candidates_ = 0;
  std::array<place_list, place_count> places_{};
};

}  // namespace
}  // namespace constmem::detail::opencl

namespace constmem::opencl {

cl_event program::kernel_ref::submit(const detail::opencl::launch_request& request,
                                     bool prepare_only) const {
  return detail::public_call([&]() -> cl_event {
    detail::opencl::launcher launch{*state_, index_, request};
    if (!prepare_only) return launch.run().release();
    launch.prepare();
    return nullptr;
  });
}

}  // namespace constmem::opencl
