#include <constmem/cuda/jit.hpp>

#include <algorithm>
#include <filesystem>
#include <forward_list>

#include "cache/source_digest.hpp"
#include "cuda/compile/jit_source.hpp"
#include "cuda/modules/context.hpp"
#include "support/host_memory.hpp"
#include "tuning/baked_image.hpp"

namespace constmem {
namespace detail::cuda {
namespace {

/// The variants of one function for one list of arguments. Those that do not bake share a module.
class jit_kernel final : public kernel {
 public:
  jit_kernel(context& owner, std::shared_ptr<const jit_source> source, jit_call call)
      : owner_{owner},
        source_{std::move(source)},
        call_{std::move(call)},
        key_{source_->key(call_)} {
    std::vector<place_set> tables;
    for (const jit_argument& each : call_.arguments) {
      if (each.rank >= 0) tables.push_back(each.places);
      key_ = key_.with(each.places);
    }
    for (const variant_plan& plan : plan_variants(tables.data(), static_cast<int>(tables.size()))) {
      entry_of_.push_back(unbaked_.size());
      if (!bakes(plan)) unbaked_.push_back(plan);
      const variant_room roomy{plan.parameter_bytes, ~std::size_t{0}, constant_bank_bytes};
      variants.push_back({plan, {nullptr, std::numeric_limits<int>::max(), roomy, {}}});
    }
    for (std::size_t index = 0; index < variants.size(); ++index) {
      if (bakes(variants[index].plan)) continue;
      const runnable built = load(index, {});
      variants[index].function = *built.function;
      variants[index].function.handle = nullptr;  // The module may be unloaded, and loaded again.
    }
    name = call_.name;
    start_tuning(owner, key_);
  }

  [[nodiscard]] bool serves(const context& owner, std::span<const jit_argument> arguments) const {
    return &owner == &owner_ && std::ranges::equal(arguments, call_.arguments);
  }

  runnable resolve(std::size_t index, std::span<const table_values> tables) override {
    runnable built = load(index, tables);
    const long long* wanted = built.module->static_extents.data();
    for (const table_values& table : tables) {
      check_static_extents(table.shape, wanted, max_rank);
      check_static_extents({table.shape.size, {table.shape.size}}, wanted + max_rank, 1);
      wanted += max_rank + 1;
    }
    return built;
  }

 private:
  runnable load(std::size_t index, std::span<const table_values> tables) {
    const variant_plan& plan = variants[index].plan;
    const bool baked = bakes(plan);
    const auto build = [&] {
      return baked ? source_->bake(call_, plan, tables) : source_->build(call_, unbaked_);
    };
    std::shared_ptr<loaded_module> module =
        loaded_module::get(owner_, baked ? with_baked(key_.with(index), plan.places, tables) : key_,
                           source_->is_cacheable(), std::ref(build));
    return {&module->entries[baked ? 0 : entry_of_[index]], std::move(module)};
  }

  context& owner_;
  std::shared_ptr<const jit_source> source_;
  jit_call call_;
  digest key_;
  std::vector<variant_plan> unbaked_;
  std::vector<std::size_t> entry_of_;
};

}  // namespace

class jit_function {
 public:
  jit_function(std::shared_ptr<const jit_source> source, std::string name, bounds limits)
      : source_{std::move(source)}, name_{std::move(name)}, limits_{limits} {}

  kernel& kernel_for(context& owner, std::span<const jit_argument> arguments) {
    if (const std::scoped_lock locked{lock_}; kernel* known = find(owner, arguments)) return *known;
    std::forward_list<jit_kernel> made;
    made.emplace_front(owner, source_,
                       jit_call{name_,
                                limits_,
                                {arguments.begin(), arguments.end()},
                                owner.device.properties().architecture});
    const std::scoped_lock locked{lock_};
    if (kernel* rival = find(owner, arguments)) return *rival;
    kernels_.splice_after(kernels_.before_begin(), made);
    return kernels_.front();
  }

 private:
  kernel* find(const context& owner, std::span<const jit_argument> arguments) {
    for (jit_kernel& each : kernels_) {
      if (each.serves(owner, arguments)) return &each;
    }
    return nullptr;
  }

  std::shared_ptr<const jit_source> source_;
  std::string name_;
  bounds limits_;
  word_lock lock_;
  std::forward_list<jit_kernel> kernels_;
};

}  // namespace detail::cuda

namespace jit {

void kernel::run(std::span<const detail::jit_argument> arguments,
                 const detail::launch_request& request) const {
  detail::public_call([&] {
    detail::cuda::context& owner = detail::cuda::context::current();
    detail::cuda::launch(owner, function_->kernel_for(owner, arguments), request);
  });
}

struct program::functions {
  std::shared_ptr<const detail::cuda::jit_source> source;
  std::mutex lock;
  std::map<std::tuple<std::string, int, int>, std::shared_ptr<detail::cuda::jit_function>> by_name;
};

program::program(std::string_view source, jit::options options)
    : program{source, std::move(options), "source.cu"} {}

program::program(std::string_view source, jit::options options, const std::string& file_name)
    : functions_{std::make_shared<functions>()} {
  functions_->source =
      std::make_shared<detail::cuda::jit_source>(source, std::move(options), file_name);
}

program program::from_file(const std::string& path, jit::options options) {
  const std::string source = detail::read_file(path);
  options.flags.insert(options.flags.begin(),
                       "-I" + std::filesystem::absolute(path).parent_path().string());
  return {source, std::move(options), path};
}

jit::kernel program::kernel(const std::string& name, bounds limits) const {
  const std::scoped_lock locked{functions_->lock};
  auto& function = functions_->by_name[{name, limits.max_threads, limits.min_blocks}];
  if (!function) {
    function = std::make_shared<detail::cuda::jit_function>(functions_->source, name, limits);
  }
  return jit::kernel{function};
}

}  // namespace jit
}  // namespace constmem
