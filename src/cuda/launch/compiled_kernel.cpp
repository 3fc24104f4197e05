// Kernels that nvcc compiled: the way from a host stub to a `kernel`.

#include <constmem/cuda/detail/launch_request.hpp>

#include "cuda/compile/baking.hpp"
#include "cuda/modules/context.hpp"
#include "support/demangle.hpp"
#include "support/host_memory.hpp"
#include "tuning/baked_image.hpp"

namespace constmem::detail {
namespace cuda {
namespace {

/// The user's function or functor, out of the long name of its entry.
std::string user_part(const std::string& entry) {
  if (entry.find(">, ") == std::string::npos) return entry;
  const std::size_t start = entry.find(">, ") + 3;
  int depth = 0;
  std::size_t end = start;
  for (; end < entry.size() && depth >= 0 && (depth > 0 || entry[end] != ','); ++end) {
    if (entry[end] == '<' || entry[end] == '(') ++depth;
    if (entry[end] == '>' || entry[end] == ')') --depth;
  }
  const std::string_view part = std::string_view{entry}.substr(start, end - start);
  constexpr std::string_view wrapper = "constmem::detail::call<&";
  if (!part.starts_with(wrapper)) return std::string{part};
  std::string_view function = part.substr(wrapper.size(), part.rfind('>') - wrapper.size());
  if (function.starts_with('(')) function = function.substr(1, function.rfind(')') - 1);
  return std::string{function};
}

/// The variants of `launch<f>`.
class entry_kernel final : public kernel {
 public:
  // All variants are loaded now, because loading one later would wait for running kernels.
  entry_kernel(context& owner, std::span<const entry_stub> stubs)
      : owner_{owner}, bakers_(stubs.size()) {
    for (const entry_stub& stub : stubs) {
      const device_function& function =
          variants
              .emplace_back(variant{stub.plan,
                                    device_function::of(owner, find_function(stub.function), true)})
              .function;
      if (bakes(stub.plan)) {
        bakers_[variants.size() - 1].emplace(name_of(function.handle), binary_of(stub.function),
                                             owner.device.properties().architecture);
      }
    }
    const std::string mangled = name_of(variants.front().function.handle);
    name = user_part(demangle(mangled));
    start_tuning(owner, digest_of_binary(stubs.front().function).with(mangled));
  }

  runnable resolve(std::size_t index, std::span<const table_values> tables) override {
    const std::optional<file_baker>& baker = bakers_[index];
    if (!baker) return kernel::resolve(index, tables);
    const place_list places = variants[index].plan.places;
    const auto build = [&] { return baker->bake(places, tables); };
    std::shared_ptr<loaded_module> module =
        loaded_module::get(owner_, with_baked(baker->key(), places, tables), true, std::ref(build));
    return {&module->entries.front(), std::move(module)};
  }

 private:
  context& owner_;
  std::vector<std::optional<file_baker>> bakers_;
};

std::unique_ptr<kernel> make_user_kernel(context& owner, const void* stub) {
  auto made = std::make_unique<kernel>();
  made->is_entry = false;
  const variant_plan all_constant{place::constant, 0, 0};
  made->variants.push_back({all_constant, device_function::of(owner, find_function(stub), false)});
  made->name = demangle(name_of(made->variants.front().function.handle));
  return made;
}

/// Whether the library will hear of it when the code at `address` is unloaded.
bool is_watched(const void* address) {
  const void* binary = binary_of(address);
  return is_main_program(binary) ||
         visit_files(binary, [&](const source_file& file) { return binary_of(&file) == binary; });
}

/// Ties a kernel's arena to its file, so that it is forgotten with the file.
kernel& remember(context& owner, const void* key, std::unique_ptr<kernel> made) {
  if (!is_main_program(binary_of(key))) owner.find_arenas();
  return owner.kernels.insert(key, std::move(made));
}

}  // namespace
}  // namespace cuda

void launch_entry(std::span<const entry_stub> variants, const launch_request& request) {
  public_call([&] {
    cuda::context& owner = cuda::context::current();
    cuda::kernel* known = owner.kernels.find(variants.data());
    if (known == nullptr) {
      known = &cuda::remember(owner, variants.data(),
                              std::make_unique<cuda::entry_kernel>(owner, variants));
    }
    launch(owner, *known, request);
  });
}

void launch_kernel(const void* kernel, const launch_request& request) {
  public_call([&] {
    cuda::context& owner = cuda::context::current();
    if (cuda::kernel* known = owner.kernels.find(kernel)) return launch(owner, *known, request);
    std::unique_ptr<cuda::kernel> made = cuda::make_user_kernel(owner, kernel);
    launch(owner, cuda::is_watched(kernel) ? cuda::remember(owner, kernel, std::move(made)) : *made,
           request);
  });
}

}  // namespace constmem::detail
