// Kernels that nvcc compiled: the way from a host stub to a `kernel`.

#include <constmem/cuda/detail/launch_request.hpp>

#include <algorithm>
#include <atomic>
#include <forward_list>
#include <ranges>

#include "cuda/launch/kernel.hpp"
#include "cuda/launch/parameters.hpp"
#include "cuda/modules/context.hpp"
#include "cuda/modules/kernel_files.hpp"
#include "support/demangle.hpp"
#include "support/public_call.hpp"

namespace constmem::detail {
namespace cuda {
namespace {

/// The user's function or functor, which is the first template argument of its entry.
std::string user_part(const std::string& entry) {
  const std::size_t start = entry.find('<') + 1;
  const std::string_view part =
      std::string_view{entry}.substr(start, entry.find(", constmem::detail::variant<") - start);
  constexpr std::string_view wrapper = "constmem::call<&";
  if (!part.starts_with(wrapper)) return std::string{part};
  std::string_view function = part.substr(wrapper.size(), part.rfind('>') - wrapper.size());
  if (function.starts_with('(')) function = function.substr(1, function.rfind(')') - 1);
  return std::string{function};
}

/// The host address of each variable that the launch binds.
auto variables_of(const described_launch& launch) {
  return launch.arguments |
         std::views::filter([](const argument& each) { return each.part != nullptr; }) |
         std::views::transform([](const argument& each) { return each.part->variable; });
}

class nvcc_kernel final : public kernel {
 public:
  // All variants are loaded now, because loading one later would wait for running kernels.
  nvcc_kernel(context& on, const compiled_kernel& compiled, const described_launch& launch)
      : kernel{on} {
    const std::vector<argument_type> types = passed_types(launch);
    const entry_plan plan = plan_for(types, launch);
    links_entries = compiled.is_entry;
    views.assign(compiled.views, compiled.views + types.size());
    for (const variant_plan& each : plan.variants) {
      const void* stub = compiled.stubs[variants.size()];
      runnable& added = variants.emplace_back();
      added.function =
          device_function::of(owner, {stub, find_function(stub)}, compiled.is_entry, block_index());
      added.places = each.places;
      added.is_entry = compiled.is_entry;
      added.owns_shared = each.owns_shared;
    }
    CUfunction first = variants.front().function.handle;
    const std::string mangled = name_of(first);
    name = compiled.is_entry ? user_part(demangle(mangled)) : demangle(mangled);
    digest identity = digest_of_binary(compiled.stubs[0]).with(mangled);
    if (plan.needs_lto_code) {
      check_symbols(launch);
      std::ranges::copy(variables_of(launch), std::back_inserter(bound_));
      files_.emplace(first, binary_of(compiled.stubs[0]));
      source = files_->source(owner.device.properties().architecture, table_positions(types),
                              bound_, compiled.is_entry);
      identity = identity.with(source->identity());
    }
    start_choosing(plan, launch, identity);
  }

  /// Code that is built at run time is for the variables that its launch binds, and one line of the
  /// user's may bind different ones.
  nvcc_kernel& for_symbols_of(const compiled_kernel& compiled, const described_launch& launch) {
    const auto serves = [&](const nvcc_kernel& each) {
      return std::ranges::equal(each.bound_, variables_of(launch));
    };
    if (bound_.empty() || serves(*this)) return *this;
    std::unique_lock locked{siblings_lock_};
    if (const auto found = std::ranges::find_if(siblings_, serves); found != siblings_.end())
      return *found;
    locked.unlock();
    std::forward_list<nvcc_kernel> fresh;
    nvcc_kernel& added = fresh.emplace_front(owner, compiled, launch);
    locked.lock();
    siblings_.splice_after(siblings_.before_begin(), fresh);
    return added;
  }

  symbol& symbol_at(const void* variable) override { return owner.symbol_at(variable); }

  std::shared_ptr<loaded_module> load(const digest& key,
                                      const std::function<machine_code()>& code) override {
    const auto find = [&](const machine_code::variable& wanted, CUmodule own) {
      return files_->find_variable(wanted, own);  // NOLINT(bugprone-unchecked-optional-access)
    };
    // The same code in another plugin has other variables.
    return owner.modules.get({key.low ^ serial_, key.high}, [&] {
      return std::make_unique<loaded_module>(owner, code(), block_index(), find);
    });
  }

 private:
  static inline std::atomic<std::uint64_t> made{0};
  std::uint64_t serial_ = ++made;
  std::optional<kernel_files> files_;
  std::vector<const void*> bound_;
  word_lock siblings_lock_;
  std::forward_list<nvcc_kernel> siblings_;
};

/// Whether the library will hear of it when the code at `address` is unloaded.
bool is_watched(const void* address) {
  const void* binary = binary_of(address);
  return is_main_program(binary) ||
         visit_files(binary, [&](const source_file& file) { return binary_of(&file) == binary; });
}

}  // namespace
}  // namespace cuda

kernel_function launch_compiled(const compiled_kernel& kernel, const launch_config& config,
                                const launch_description& launch) {
  return public_call([&] {
    cuda::context& owner = cuda::context::current();
    const described_launch described = cuda::with_grid(launch, config);
    const cuda::host_key key{kernel.stubs[0], kernel.types};
    const auto launch_with = [&](cuda::kernel& known) {
      return cuda::launch(static_cast<cuda::nvcc_kernel&>(known).for_symbols_of(kernel, described),
                          config, described);
    };
    if (cuda::kernel* known = owner.kernels.find(key)) return launch_with(*known);

    auto made = std::make_unique<cuda::nvcc_kernel>(owner, kernel, described);
    if (!cuda::is_watched(key.first)) return launch_with(*made);
    // This ties the kernel's arena to its file, so that it is forgotten with the file.
    if (!cuda::is_main_program(cuda::binary_of(key.first))) owner.find_arenas();
    return launch_with(owner.kernels.insert(key, std::move(made)));
  });
}

}  // namespace constmem::detail
