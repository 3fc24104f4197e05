// One launch, from its description to the driver call.

#include <constmem/error.hpp>

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cstring>

#include "cuda/launch/kernel.hpp"
#include "cuda/launch/parameters.hpp"
#include "cuda/modules/context.hpp"

namespace constmem::detail::cuda {
namespace {

class cuda_launcher final : public launcher {
 public:
  cuda_launcher(kernel& target, const launch_config& config, const described_launch& launch)
      : kernel_{target}, owner_{target.owner}, config_{config}, launch_{launch} {}

  void run(kernel_code& built) override {
    const auto& code = static_cast<const runnable&>(built);
    kernel_parameters parameters{launch_, kernel_.views, code};
    const footprint& needed = parameters.needed();
    if (const auto missing = find_shortage(needed, code.function.room, config_.shared_bytes)) {
      if (missing->where == place::constant && kernel_.choices) owner_.tables.count_spill();
      missing->raise();
    }
    if (kernel_.choices) check_blocks(code.function, needed);
    if (code.module && stream().capturing()) {
      owner_.tables.share_with_graph(stream(), {}, code.module);
      if (kernel_.variables) owner_.tables.share_with_graph(stream(), {}, kernel_.variables);
    }

    inline_list<claim, max_tables_and_symbols> claims;
    parameters.add_claims(claims);
    const auto enqueue_on = [&](void* target) {
      enqueue(code.function, needed.shared, parameters.point_at(claims.items()),
              static_cast<CUstream>(target));
    };
    try {
      if (launch_.tables.size() > parameters.table_count() &&
          run_with_symbols(code, claims, std::ref(enqueue_on)))
        return;
      if (claims.items().empty()) {
        owner_.tables.collect_if_due();
        return enqueue_on(config_.stream.get());
      }
      const reservation reserved{owner_.tables, stream(), claims.items()};
      enqueue_on(config_.stream.get());
    } catch (const capacity_error&) {
      if (kernel_.choices) owner_.tables.count_spill();
      throw;
    }
  }

  void note_prepared(kernel_code& built) override {
    const device_function& function = static_cast<const runnable&>(built).function;
    prepared = {function.for_runtime, function.handle};
  }

  /// Of the variants with these places, the first that has room, which is the fastest; or the last.
  runnable* variant_for(const place_list& places) {
    runnable* found = nullptr;
    for (runnable& each : kernel_.variants) {
      if (!(each.places == places) || (each.owns_shared && config_.shared_bytes > 0)) continue;
      found = &each;
      if (each.function.room.parameter >= lay_out(places, launch_.tables, 0).parameter) break;
    }
    return found;
  }

  std::shared_ptr<kernel_code> get(const candidate& wanted) override {
    runnable* found =
        wanted.facts.empty() && !wanted.is_proposed ? variant_for(wanted.places) : nullptr;
    if (found == nullptr) {
      const variant_room most{max_parameter_bytes, ~std::size_t{0}, constant_bank_bytes};
      if (const auto missing = find_shortage(lay_out(wanted.places, launch_.tables, 0), most, 0))
        missing->raise();
      found = &linked_.emplace(kernel_.get_linked(wanted, launch_));
    }
    return {std::shared_ptr<void>{}, found};  // Either outlives the launch.
  }

  std::shared_ptr<kernel_code> start(const candidate& wanted) override {
    return kernel_.start_linked(wanted, launch_);
  }

  // Events would be captured, or would stand between kernels that are meant to overlap.
  bool can_time() override {
    return !stream().capturing() &&
           !has_attribute(cudaLaunchAttributeProgrammaticStreamSerialization);
  }

  std::unique_ptr<stopwatch> run_timed(kernel_code& code, bool may_be_last) override {
    std::unique_ptr<trial_timer> timer =
        trial_timer::start(owner_.timers, config_.stream.get(), may_be_last);
    timer->host_microseconds = time_on_host([&] { run(code); });
    timer->stop();
    return timer;
  }

  void finish() override {
    const relaxed_capture relaxed;
    check(driver().cuStreamSynchronize(config_.stream.get()), "a launch that was being tuned");
  }

  kernel_function prepared;

 private:
  /// Does nothing, and returns false, if every symbol is baked.
  bool run_with_symbols(const runnable& code, inline_list<claim, max_tables_and_symbols>& claims,
                        const symbol::enqueue& kernel) {
    const std::span<symbol* const> copies = code.module ? code.module->bound : std::span<symbol*>{};
    inline_list<symbol::fill, max_tables> fills;
    for (std::size_t next = 0; const argument& each : launch_.arguments) {
      if (each.part == nullptr) continue;
      symbol* copy = next < copies.size() ? copies[next++] : nullptr;
      if (code.places[each.table] == place::baked) continue;
      fills.add({copy == nullptr ? &kernel_.symbol_at(each.part->variable) : copy,
                 &launch_.tables[each.table], each.part->offset});
      claims.add({});
    }
    if (fills.items().empty()) return false;
    symbol::launch(stream(), fills.items(), claims.items(), kernel);
    return true;
  }

  // A launch that the driver refuses can end a capture, and another candidate may still run.
  void check_blocks(const device_function& function, const footprint& needed) const {
    const std::uint64_t threads = launch_.block[0] * launch_.block[1] * launch_.block[2];
    if (std::cmp_greater(threads, function.max_threads))
      refuse(CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES, function, needed.shared);
    if (threads == 0 || !has_attribute(cudaLaunchAttributeCooperative)) return;
    int blocks = 0;
    check(driver().cuOccupancyMaxActiveBlocksPerMultiprocessor(
              &blocks, function.handle, static_cast<int>(threads), needed.shared),
          "finding a kernel's occupancy");
    if (std::cmp_greater(launch_.threads / threads,
                         blocks * owner_.device.properties().multiprocessors)) {
      refuse(CUDA_ERROR_COOPERATIVE_LAUNCH_TOO_LARGE, function, needed.shared);
    }
  }

  void enqueue(const device_function& function, std::size_t shared_bytes, void** parameters,
               CUstream target) const {
    static_assert(sizeof(CUlaunchAttribute) == sizeof(cudaLaunchAttribute));
    const std::vector<cudaLaunchAttribute>& attributes = config_.attributes.get();
    const dim3& grid = config_.grid;
    const dim3& block = config_.block;
    const CUlaunchConfig launch{
        grid.x,
        grid.y,
        grid.z,
        block.x,
        block.y,
        block.z,
        static_cast<unsigned>(std::min<std::size_t>(shared_bytes, ~0U)),
        target,
        reinterpret_cast<CUlaunchAttribute*>(const_cast<cudaLaunchAttribute*>(attributes.data())),
        static_cast<unsigned>(attributes.size())};
    const CUresult status =
        driver().cuLaunchKernelEx(&launch, function.handle, parameters, nullptr);
    if (status != CUDA_SUCCESS) refuse(status, function, shared_bytes);
  }

  [[noreturn]] void refuse(CUresult status, const device_function& function,
                           std::size_t shared_bytes) const {
    int most_shared = 0;
    if (driver().cuFuncGetAttribute(&most_shared, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
                                    function.handle) == CUDA_SUCCESS &&
        std::cmp_greater(shared_bytes, most_shared)) {
      raise(status,
            fmt::format("launching {} with {} bytes of dynamic shared memory (at most {}, unless "
                        "cudaFuncAttributeMaxDynamicSharedMemorySize is raised)",
                        kernel_.name, shared_bytes, most_shared));
    }
    const dim3& grid = config_.grid;
    const dim3& block = config_.block;
    raise(status, fmt::format("launching {} with a grid of {} x {} x {} and blocks of {} x {} x {} "
                              "(at most {} threads)",
                              kernel_.name, grid.x, grid.y, grid.z, block.x, block.y, block.z,
                              function.max_threads));
  }

  // Both flags that matter here are the `int` at the start of the value.
  [[nodiscard]] bool has_attribute(cudaLaunchAttributeID id) const {
    return std::ranges::any_of(config_.attributes.get(), [&](const cudaLaunchAttribute& each) {
      return each.id == id && each.val.cooperative != 0;
    });
  }

  const stream_info& stream() {
    if (!stream_) stream_ = describe_stream(config_.stream.get());
    return *stream_;
  }

  kernel& kernel_;
  context& owner_;
  const launch_config& config_;
  const described_launch& launch_;
  std::optional<stream_info> stream_;
  std::optional<runnable> linked_;
};

}  // namespace

kernel_function launch(kernel& target, const launch_config& config,
                       const described_launch& described) {
  check_extents(described, target.views);
  check_symbols(described);
  cuda_launcher back_end{target, config, described};
  if (target.choices) {
    target.choices->launch(back_end, described);
    return back_end.prepared;
  }
  runnable& first = target.variants.front();
  runnable& code = target.variants.size() == 1 ? first : *back_end.variant_for(first.places);
  described.mode == launch_mode::prepare ? back_end.note_prepared(code) : back_end.run(code);
  return back_end.prepared;
}

}  // namespace constmem::detail::cuda
