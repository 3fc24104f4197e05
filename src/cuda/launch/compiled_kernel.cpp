// Kernels that nvcc compiled: the way from a host stub to a `kernel`.

#include <constmem/cuda/detail/launch_request.hpp>

#include <atomic>

#include "cuda/launch/kernel.hpp"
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

class nvcc_kernel final : public kernel {
 public:
  // All variants are loaded now, because loading one later would wait for running kernels.
  nvcc_kernel(context& on, const compiled_kernel& compiled, const described_launch& launch)
      : kernel{on} {
    const std::vector<argument_type> types = passed_types(launch);
    const entry_plan plan = plan_entry(types.data(), types.size());
    views.assign(compiled.views, compiled.views + types.size());
    for (const variant_plan& each : plan.variants) {
      const void* stub = compiled.stubs[variants.size()];
      runnable& added = variants.emplace_back();
      added.function = device_function::of(
          owner, find_function(stub), compiled.is_entry,
          compiled.is_entry ? std::optional{2 * views.size() + 1} : std::nullopt);
      added.places = each.places;
      added.is_entry = compiled.is_entry;
      added.owns_shared = each.owns_shared;
    }
    CUfunction first = variants.front().function.handle;
    const std::string mangled = name_of(first);
    name = compiled.is_entry ? user_part(demangle(mangled)) : demangle(mangled);
    if (plan.needs_lto_code) {
      files_.emplace(first, binary_of(compiled.stubs[0]));
      source = files_->source(owner.device.properties().architecture, table_positions(types));
    }
    if (compiled.is_entry)
      start_choosing(plan, launch, digest_of_binary(compiled.stubs[0]).with(mangled));
  }

  std::shared_ptr<loaded_module> load(const digest& key, std::size_t block,
                                      const std::function<machine_code()>& code) override {
    const auto find = [&](const machine_code::variable& wanted, CUmodule own) {
      return files_->find_variable(wanted, own);  // NOLINT(bugprone-unchecked-optional-access)
    };
    // The same code in another plugin has other variables.
    return owner.modules.get({key.low ^ serial_, key.high}, [&] {
      return std::make_unique<loaded_module>(owner, code(), block, find);
    });
  }

 private:
  static inline std::atomic<std::uint64_t> made{0};
  std::uint64_t serial_ = ++made;
  std::optional<kernel_files> files_;
};

/// Whether the library will hear of it when the code at `address` is unloaded.
bool is_watched(const void* address) {
  const void* binary = binary_of(address);
  return is_main_program(binary) ||
         visit_files(binary, [&](const source_file& file) { return binary_of(&file) == binary; });
}

}  // namespace
}  // namespace cuda

void launch_compiled(const compiled_kernel& kernel, const launch_config& config,
                     const launch_description& launch) {
  public_call([&] {
    cuda::context& owner = cuda::context::current();
    const described_launch described = cuda::with_grid(launch, config);
    const cuda::host_key key{kernel.stubs[0], kernel.views};
    if (cuda::kernel* known = owner.kernels.find(key))
      return cuda::launch(*known, config, described);

    auto made = std::make_unique<cuda::nvcc_kernel>(owner, kernel, described);
    if (!cuda::is_watched(key.first)) return cuda::launch(*made, config, described);
    // This ties the kernel's arena to its file, so that it is forgotten with the file.
    if (!cuda::is_main_program(cuda::binary_of(key.first))) owner.find_arenas();
    cuda::launch(owner.kernels.insert(key, std::move(made)), config, described);
  });
}

}  // namespace constmem::detail
