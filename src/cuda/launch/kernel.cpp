#include "cuda/launch/kernel.hpp"

#include <algorithm>

#include "cache/disk_cache.hpp"
#include "cuda/modules/context.hpp"
#include "support/trace.hpp"

namespace constmem::detail::cuda {
namespace {

/// One candidate on its way from LTO code to a loaded module. Only `load` touches the kernel.
class linked_code final : public runnable {
 public:
  linked_code(kernel& target, const candidate& wanted, const described_launch& launch,
              const digest& key)
      : kernel_{target}, source_{target.source}, job_{wanted, launch}, key_{key} {
    places = wanted.places;
    is_entry = target.links_entries;
  }

  bool fetch() override {
    const std::optional<std::string> stored =
        source_->is_cacheable() ? disk_cache::shared().load(key_) : std::nullopt;
    if (stored) code = from_bytes<machine_code>(*stored);
    return stored.has_value();
  }

  void compile() override {
    code = source_->build(job_);
    if (source_->is_cacheable()) disk_cache::shared().store(key_, to_bytes(code));
  }

  void load() override {
    is_risky = code.is_risky;
    module = kernel_.load(key_, [&] { return std::move(code); });
    function = module->entries.front();
  }

  machine_code code;

 private:
  kernel& kernel_;
  std::shared_ptr<lto_source> source_;
  link_job job_;
  digest key_;
};

}  // namespace

runnable kernel::get_linked(const candidate& wanted, const described_launch& launch) {
  const digest key = source->identity().with(link_job::key(wanted, launch));
  const auto build = [&] {
    const trace_range traced{"constmem bake"};
    linked_code built{*this, wanted, launch, key};
    if (!built.fetch()) built.compile();
    return std::move(built.code);
  };
  runnable result;
  result.module = load(key, std::ref(build));
  result.function = result.module->entries.front();
  result.places = wanted.places;
  result.is_entry = links_entries;
  return result;
}

std::shared_ptr<kernel_code> kernel::start_linked(const candidate& wanted,
                                                  const described_launch& launch) {
  return std::make_shared<linked_code>(*this, wanted, launch,
                                       source->identity().with(link_job::key(wanted, launch)));
}

void kernel::start_choosing(const entry_plan& plan, const described_launch& launch,
                            const digest& identity) {
  const auto has_other_places = [&](const runnable& each) {
    return !(each.places == variants.front().places);
  };
  if (!plan.needs_lto_code && std::ranges::none_of(variants, has_other_places)) return;
  choices = std::make_unique<selector>(
      selector::subject{.kernel = name,
                        .device = owner.device.properties().name,
                        .identity = identity,
                        .usable = ~place_set{0},
                        .risky = set_of<place::constant, place::parameter, place::baked>},
      launch);
}

described_launch with_grid(const launch_description& launch, const launch_config& config) {
  described_launch result{launch};
  result.block = {config.block.x, config.block.y, config.block.z};
  result.shared_bytes = config.shared_bytes;
  result.threads = result.block[0] * result.block[1] * result.block[2] * config.grid.x *
                   config.grid.y * config.grid.z;
  return result;
}

std::vector<argument_type> passed_types(const described_launch& launch) {
  std::vector<argument_type> types;
  for (const argument& each : launch.arguments) {
    if (each.type.kind == argument_kind::value || each.type.kind == argument_kind::table)
      types.push_back(each.type);
  }
  return types;
}

entry_plan plan_for(std::vector<argument_type> passed, const described_launch& launch) {
  for (const argument& each : launch.arguments) {
    if (each.type.table.is_bound) passed.push_back(each.type);
  }
  return plan_entry(passed.data(), passed.size());
}

std::vector<std::size_t> table_positions(std::span<const argument_type> types) {
  std::vector<std::size_t> positions;
  for (std::size_t index = 0; index < types.size(); ++index) {
    if (types[index].has_table()) positions.push_back(index);
  }
  return positions;
}

}  // namespace constmem::detail::cuda
