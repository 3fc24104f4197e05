// Kernels of run-time source: the way from a name and some arguments to a `kernel`.

#include <constmem/cuda/jit.hpp>

#include <algorithm>
#include <filesystem>
#include <forward_list>

#include "cache/source_digest.hpp"
#include "cuda/launch/kernel.hpp"
#include "cuda/modules/context.hpp"
#include "cuda/modules/program_variables.hpp"
#include "support/inline_list.hpp"
#include "support/public_call.hpp"
#include "tables/type_names.hpp"

namespace constmem {
namespace detail::cuda {

/// What the kernels of one program share.
class jit_program {
 public:
  explicit jit_program(jit_source text)
      : source{std::make_shared<const jit_source>(std::move(text))} {}

  program_variables& variables_in(context& owner) {
    const std::scoped_lock locked{lock_};
    return variables_.try_emplace(&owner, owner).first->second;
  }

  /// The source as it stands. It is compiled once, even if it cannot be stored.
  jit_function_code plain(const std::string& name, int architecture,
                          const std::vector<std::string>& symbols) {
    digest key = digest{}.with(name).with(architecture);
    for (const std::string& each : symbols) key = key.with(each);
    return *plain_.get(key, [&] {
      return std::make_unique<jit_function_code>(
          source->compile_plain(name, architecture, symbols));
    });
  }

  const std::shared_ptr<const jit_source> source;

 private:
  static constexpr std::size_t most_kept = 4;
  memory_cache<jit_function_code> plain_{most_kept};
  std::mutex lock_;
  std::map<context*, program_variables> variables_;
};

class jit_kernel final : public kernel {
 public:
  jit_kernel(context& on, jit_program& program, jit_call call, const described_launch& first)
      : kernel{on}, variables_{program.variables_in(on)} {
    std::vector<std::string> names;
    for (const argument& each : first.arguments) {
      given_.push_back(each.type);
      if (each.part == nullptr) continue;
      if (each.part->variable != nullptr)
        throw error{"a jit::program's symbols are bound by name, as in bind(\"taps\", table)"};
      names.emplace_back(each.part->name);
    }
    const std::shared_ptr<const jit_source> text = program.source;
    call.plain = program.plain(call.name, call.architecture, names);
    received_ = call.arguments =
        match_arguments(call.name, call.plain.parameters, passed_types(first));
    name = call.name;
    for (const parameter& each : call.plain.parameters) views.push_back(each.view);

    const entry_plan plan = plan_for(received_, first);
    load_variants(*text, call, plan);
    variables = variables_.first_module();
    for (std::size_t index = 0; index < names.size(); ++index) {
      symbols_.push_back({names[index], call.plain.symbol_types[index],
                          &variables_.symbol_named(call.plain.symbols[index])});
    }
    digest identity = text->key(call);
    if (plan.needs_lto_code) {
      source = std::make_shared<lto_source>(
          lto_source::subject{&text->tools(), identity, text->is_cacheable(), call.architecture,
                              table_positions(received_), call.plain.symbols},
          [text, call] { return text->compile_lto(call); });
      identity = source->identity();
    }
    with_converted(first, [&](const described_launch& converted) {
      start_choosing(plan, converted, identity);
    });
  }

  [[nodiscard]] bool serves(const context& on, const described_launch& launch) const {
    const auto is_named = [](const argument& given, const named_symbol& own) {
      return given.part->name == own.name;
    };
    return &on == &owner && std::ranges::equal(launch.arguments, given_, {}, &argument::type) &&
           std::ranges::equal(launch.arguments.last(symbols_.size()), symbols_, is_named);
  }

  kernel_function submit(const launch_config& config, const described_launch& launch) {
    return with_converted(launch, [&](const described_launch& converted) {
      return cuda::launch(*this, config, converted);
    });
  }

  std::shared_ptr<loaded_module> load(const digest& key,
                                      const std::function<machine_code()>& code) override {
    return variables_.load(key, block_index(), code);
  }

  // A variable of run-time source has no host address, so its `symbol` stands for it.
  symbol& symbol_at(const void* variable) override {
    return *static_cast<symbol*>(const_cast<void*>(variable));
  }

 private:
  struct named_symbol {
    std::string name;
    parameter type;
    symbol* state;
  };

  // Wherever it can, the kernel runs just as NVRTC compiles it.
  void load_variants(const jit_source& text, const jit_call& call, const entry_plan& plan) {
    const bool is_kernel = !call.plain.code.entries.empty();
    const bool is_direct = is_kernel && call.limits.max_threads == 0 &&
                           std::ranges::equal(call.plain.parameters, received_, takes_directly);
    const bool is_always_linked =
        plan.has_known_part || std::ranges::any_of(received_, [](const argument_type& each) {
          return each.table.untuned() == bit_of(place::baked);
        });
    if (is_direct || call.plain.shares_state()) {
      runnable plain;
      std::tie(plain.module, plain.function) = variables_.load_plain(text, call);
      plain.places = plan.variants.each[0].places;
      plain.is_entry = false;
      if (is_direct) return variants.push_back(std::move(plain));
    }
    if (is_always_linked && is_kernel) return;
    const std::shared_ptr<loaded_module> module =
        variables_.load(text.key(call), block_index(), [&] { return text.compile_entries(call); });
    for (const variant_plan& each : plan.variants) {
      const device_function& function = module->entries[variants.size()];
      runnable& added = variants.emplace_back();
      added.function = function;
      added.places = each.places;
      added.owns_shared = each.owns_shared;
      added.module = module;
    }
  }

  /// Calls `use` with the arguments as the function receives them.
  template <class Use>
  std::invoke_result_t<Use, described_launch> with_converted(described_launch launch,
                                                             Use use) const {
    inline_list<argument, 32> arguments{given_.size()};
    inline_list<unsigned long long, 32> numbers{received_.size()};
    for (std::size_t index = 0; index < received_.size(); ++index) {
      argument& each = arguments.add(launch.arguments[index]);
      const type_summary& wanted = received_[index].type;
      if (!(each.type.type == wanted) && wanted.kind != type_kind::other &&
          wanted.kind != type_kind::pointer) {
        each.data = &numbers.add(convert_number(each.data, each.type.type, wanted));
        each.bytes = wanted.bytes;
      }
      each.type = received_[index];
    }
    inline_list<symbol_part, max_tables> parts;
    for (const named_symbol& own : symbols_) {
      argument& each = arguments.add(launch.arguments[arguments.items().size()]);
      if (each.part->is_typed) check_type(own, each.type, launch.tables[each.table]);
      each.part = &parts.add({own.state, {}, own.type.type.bytes, each.part->offset});
    }
    launch.arguments = arguments.items();
    return use(launch);
  }

  static void check_type(const named_symbol& own, const argument_type& given,
                         const table_values& values) {
    match_symbol(own.name, own.type, given);
    if (given.table.rank < 2 || own.type.view.rank < 2) return;
    view_layout rows = own.type.view;
    rows.extents[0] = -1;
    check_static_extents(values.shape, rows.extents, rows.rank, "the bound array's");
  }

  program_variables& variables_;
  std::vector<argument_type> given_;
  std::vector<argument_type> received_;
  std::vector<named_symbol> symbols_;
};

class jit_function {
 public:
  jit_function(std::shared_ptr<jit_program> program, std::string name, bounds limits)
      : program_{std::move(program)}, name_{std::move(name)}, limits_{limits} {}

  kernel_function submit(const launch_config& config, const described_launch& launch) {
    context& owner = context::current();
    jit_kernel* known = find(owner, launch);
    if (known == nullptr) {
      const std::scoped_lock one_compile{making_};
      known = find(owner, launch);
      if (known == nullptr) known = &make(owner, launch);
    }
    return known->submit(config, launch);
  }

  jit::kernel::signature describe(const std::vector<std::string>& symbols) {
    jit_function_code code =
        program_->plain(name_, context::current().device.properties().architecture, symbols);
    return {std::move(code.parameters), std::move(code.symbol_types)};
  }

 private:
  jit_kernel* find(const context& owner, const described_launch& launch) {
    const std::scoped_lock locked{lock_};
    const auto found = std::ranges::find_if(
        kernels_, [&](const jit_kernel& each) { return each.serves(owner, launch); });
    return found == kernels_.end() ? nullptr : &*found;
  }

  jit_kernel& make(context& owner, const described_launch& launch) {
    std::forward_list<jit_kernel> made;
    made.emplace_front(owner, *program_,
                       jit_call{name_, limits_, {}, owner.device.properties().architecture, {}},
                       launch);
    const std::scoped_lock locked{lock_};
    kernels_.splice_after(kernels_.before_begin(), made);
    return kernels_.front();
  }

  std::shared_ptr<jit_program> program_;
  std::string name_;
  bounds limits_;
  std::mutex making_;
  word_lock lock_;
  std::forward_list<jit_kernel> kernels_;
};

}  // namespace detail::cuda

namespace jit {

kernel_function kernel::submit(const launch_config& config,
                               const detail::launch_description& launch) const {
  return detail::public_call(
      [&] { return function_->submit(config, detail::cuda::with_grid(launch, config)); });
}

kernel::signature kernel::describe(const std::vector<std::string>& symbols) const {
  return detail::public_call([&] { return function_->describe(symbols); });
}

struct program::state {
  std::shared_ptr<detail::cuda::jit_program> shared;
  std::mutex lock;
  std::map<std::tuple<std::string, int, int>, std::shared_ptr<detail::cuda::jit_function>> by_name;
};

program::program(std::string_view source, jit::options options)
    : program{source, std::move(options), "source.cu"} {}

program::program(std::string_view source, jit::options options, const std::string& file_name)
    : state_{std::make_shared<state>()} {
  state_->shared = std::make_shared<detail::cuda::jit_program>(
      detail::cuda::jit_source{source, std::move(options), file_name});
}

program program::from_file(const std::string& path, jit::options options) {
  const std::string source = detail::read_file(path);
  options.flags.insert(options.flags.begin(),
                       "-I" + std::filesystem::absolute(path).parent_path().string());
  return {source, std::move(options), path};
}

jit::kernel program::kernel(const std::string& name, bounds limits) const {
  const std::scoped_lock locked{state_->lock};
  auto& function = state_->by_name[{name, limits.max_threads, limits.min_blocks}];
  if (!function)
    function = std::make_shared<detail::cuda::jit_function>(state_->shared, name, limits);
  return jit::kernel{function};
}

}  // namespace jit
}  // namespace constmem
