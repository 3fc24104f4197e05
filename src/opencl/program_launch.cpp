// One launch of a program's kernel, from its description to the enqueue.

#include <constmem/error.hpp>
#include <constmem/opencl/program.hpp>

#include <fmt/core.h>

#include <algorithm>

#include "opencl/constant_budget.hpp"
#include "opencl/program_state.hpp"
#include "support/public_call.hpp"
#include "tuning/launch_layout.hpp"

namespace constmem::detail::opencl {
namespace {

/// Each staged table is a `local` argument of its own, with the largest alignment.
std::size_t staged_bytes(const table_values& table) {
  return round_up(std::max<std::size_t>(table.bytes, 1), max_alignment);
}

described_launch with_grid(const launch_description& launch, const launch_config& config) {
  described_launch result{launch};
  result.threads = 1;
  for (cl_uint axis = 0; axis < config.global.rank; ++axis)
    result.threads *= config.global.sizes[axis];
  for (cl_uint axis = 0; config.local.rank > 0 && axis < result.block.size(); ++axis) {
    result.block[axis] = axis < config.local.rank ? config.local.sizes[axis] : 1;
  }
  for (const argument& each : result.arguments) {
    if (each.type.kind == argument_kind::local_memory)
      result.shared_bytes += round_up(each.bytes, max_alignment);
  }
  return result;
}

/// A candidate's text, on its way to being a kernel.
class variant_build final : public built_kernel {
 public:
  variant_build(const program_kernel& kernel, const device_state& device, std::string text)
      : builder_{kernel.program.builder},
        device_{device},
        name_{kernel.name},
        text_{std::move(text)} {}

  bool fetch() override {
    program_ = builder_->from_cache(device_, text_);
    return program_ != nullptr;
  }
  void compile() override {
    if (builder_->has_variables(device_)) {
      throw build_error{
          "the source has a program-scope or static variable that is not `constant`, which a "
          "second build of it could not share, so its tables must be plain"};
    }
    program_ = builder_->build_and_store(device_, text_);
  }
  void load() override {
    take_from(program_.get(), name_, device_);
    text_ = std::string{};
  }

 private:
  std::shared_ptr<const builder> builder_;
  const device_state& device_;
  std::string name_;
  std::string text_;
  owned<cl_program> program_;
};

class opencl_launcher final : public launcher {
 public:
  opencl_launcher(program_kernel& kernel, const launch_config& config,
                  const described_launch& launch)
      : kernel_{kernel},
        config_{config},
        launch_{launch},
        queue_{config.queue.get()},
        site_{kernel.site_for(queue_, launch)} {}

  owned<cl_event> submit() {
    if (site_.choices) {
      site_.choices->launch(*this, launch_);
    } else if (launch_.mode != launch_mode::prepare) {
      run(site_.plain);
    }
    return std::move(done_);
  }

  std::shared_ptr<kernel_code> get(const candidate& wanted) override {
    const candidate fitted = fit(wanted);
    if (fitted.facts.empty() && fitted.places == site_.plain.places)
      return {std::shared_ptr<void>{}, &site_.plain};
    const digest key = fitted.key().with(reinterpret_cast<std::uintptr_t>(&site_));
    return kernel_.program.variants.get(key, [&] {
      std::unique_ptr<built_kernel> made = make(fitted);
      if (!made->fetch()) made->compile();
      made->load();
      return made;
    });
  }

  std::shared_ptr<kernel_code> start(const candidate& wanted) override { return make(fit(wanted)); }

  void run(kernel_code& code) override {
    const auto& built = static_cast<const built_kernel&>(code);
    launch_buffers buffers{queue_, config_, launch_.tables, built.places};
    done_ = enqueue(built, buffers, queue_.queue, nullptr);
  }

  bool can_time() override { return trial_queues::can_time(queue_); }

  std::unique_ptr<stopwatch> run_timed(kernel_code& code, bool /*may_be_last*/) override {
    const auto& built = static_cast<const built_kernel&>(code);
    launch_buffers buffers{queue_, config_, launch_.tables, built.places};
    trial_queues::trial timed =
        kernel_.program.trials.run(queue_, [&](cl_command_queue target, cl_event after) {
          return enqueue(built, buffers, target, after);
        });
    done_ = std::move(timed.done);
    return std::move(timed.timer);
  }

  void finish() override {
    cl_event last = done_.get();
    check(clWaitForEvents(1, &last), "a launch that was being tuned");
  }

 private:
  /// The candidate within the device's limits. Throws if it cannot be.
  [[nodiscard]] candidate fit(candidate wanted) const {
    const constant_budget budget{queue_.device.constant_bytes, queue_.device.constant_arguments};
    const place_list places = budget.fit(wanted.places, launch_.tables, site_.allowed);
    if (!(places == wanted.places)) ++queue_.device.spills;
    wanted.places = places;

    footprint needed;
    for (std::size_t table = 0; table < launch_.tables.size(); ++table) {
      if (places[table] == place::shared) needed.shared += staged_bytes(launch_.tables[table]);
      if (places[table] == place::baked) needed.baked += launch_.tables[table].bytes;
    }
    const std::size_t local = queue_.device.local_bytes;
    const std::size_t taken =
        round_up(site_.plain.static_local_bytes + launch_.shared_bytes, max_alignment);
    if (const auto missing = find_shortage(needed, {.shared = local - std::min(local, taken)}, 0))
      missing->raise();
    return wanted;
  }

  [[nodiscard]] std::unique_ptr<built_kernel> make(const candidate& fitted) const {
    auto made = std::make_unique<variant_build>(
        kernel_, queue_.device,
        kernel_.program.source.for_candidate(kernel_.name, site_.parameters, fitted, launch_));
    made->places = fitted.places;
    made->is_risky = queue_.device.is_gpu && fitted.places.uses(place::baked);
    made->compiles_in_background = queue_.device.is_thread_safe;
    return made;
  }

  owned<cl_event> enqueue(const built_kernel& built, launch_buffers& buffers,
                          cl_command_queue target, cl_event after) const {
    locked_kernel locked{built.handle.get()};
    for (const argument& each : launch_.arguments) {
      if (!each.type.has_table()) {
        locked.add(each);
        continue;
      }
      const table_values& table = launch_.tables[each.table];
      cl_int8 shape{};
      shape.s[0] = table.shape.size;
      std::ranges::copy(table.shape.extents, &shape.s[1]);
      shape.s[7] = static_cast<cl_int>(round_up(table.bytes, unit_bytes) / unit_bytes);
      locked.add(sizeof(cl_mem), static_cast<const void*>(&buffers.of(each.table)));
      locked.add(sizeof shape, &shape);
      if (built.places[each.table] == place::shared) locked.add(staged_bytes(table), nullptr);
    }
    return buffers.enqueue(locked, target, after);
  }

  program_kernel& kernel_;
  const launch_config& config_;
  const described_launch& launch_;
  queue_info queue_;
  launch_site& site_;
  owned<cl_event> done_;
};

}  // namespace
}  // namespace constmem::detail::opencl

namespace constmem::opencl {

cl_event program::kernel_ref::submit(const launch_config& config,
                                     const detail::launch_description& launch) const {
  return detail::public_call([&] {
    const detail::described_launch described = detail::opencl::with_grid(launch, config);
    return detail::opencl::opencl_launcher{*state_, config, described}.submit().release();
  });
}

}  // namespace constmem::opencl
