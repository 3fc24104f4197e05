#include "cuda/compile/jit_source.hpp"

#include <constmem/error.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <bit>

#include "cache/disk_cache.hpp"
#include "cache/source_digest.hpp"
#include "cuda/compile/baking.hpp"

namespace constmem::detail::cuda {
namespace {

// The entry is the only kernel. The user's become functions that it calls.
constexpr std::string_view prelude = R"(#include <constmem/cuda/device/signature.cuh>
#undef __global__
#define __global__ __device__ __forceinline__
#undef __launch_bounds__
#define __launch_bounds__(...)
#undef __grid_constant__
#define __grid_constant__
)";

std::string number_type(const type_summary& type) {
  constexpr std::array integers{"char", "short", "int", "long long"};
  if (type.kind == type_kind::floating) return type.bytes == sizeof(float) ? "float" : "double";
  if (type.kind != type_kind::signed_integer && type.kind != type_kind::unsigned_integer)
    return "void";
  return fmt::format("{} {}", type.kind == type_kind::signed_integer ? "signed" : "unsigned",
                     integers.at(static_cast<std::size_t>(std::countr_zero(type.bytes))));
}

/// Declares `constmem_argument_N` for each argument, and the static extents for the host to read.
std::string declare_arguments(const jit_call& call) {
  std::string text = fmt::format(
      "\n#line 1 \"launch of the function\"\nconstexpr auto constmem_function = &{};\n"
      "using constmem_signature = constmem::detail::signature<decltype(+constmem_function)>;\n"
      "static_assert(constmem_signature::count == {}, \"constmem: the launch needs one argument "
      "for each parameter of the kernel\");\n",
      call.name, call.arguments.size());
  std::string extents;
  for (int index = 0, table = 0; const jit_argument& each : call.arguments) {
    const std::string parameter = fmt::format("constmem_signature::at<{}>", index);
    const std::string type = fmt::format("constmem::detail::type_kind({}), {}",
                                         static_cast<int>(each.type.kind), each.type.bytes);
    text += fmt::format("using constmem_argument_{} = constmem::detail::", index++);
    if (each.rank < 0) {
      text +=
          fmt::format("jit_value<{}, {}, {}>::type;\n", parameter, type, number_type(each.type));
      continue;
    }
    text += fmt::format("jit_table<{}, {}, {}, {}>::type;\n", parameter, table++, each.rank, type);
    for (int axis = 0; axis <= max_rank; ++axis) {
      extents += each.rank == 0
                     ? "-1, "
                     : fmt::format("constmem::detail::static_extent<{}, {}>(), ", parameter, axis);
    }
  }
  return text +
         fmt::format("__constant__ long long {}[] = {{{}0}};\n", static_extents_name, extents);
}

std::string entry_expression(const jit_call& call, const variant_plan& plan) {
  const bool over_aligned = std::ranges::any_of(call.arguments, [](const jit_argument& each) {
    return each.rank >= 0 && is_over_aligned(each.rank, each.type.alignment);
  });
  std::string arguments;
  for (std::size_t index = 0; index < call.arguments.size(); ++index) {
    arguments += fmt::format(", constmem_argument_{}", index);
  }
  return fmt::format(
      "constmem::detail::entry<constmem::detail::variant<{}ull, {}, {}, {}, {}, {}>, "
      "constmem::detail::call<constmem_function>{}>",
      plan.places, plan.parameter_bytes, plan.owns_shared,
      over_aligned ? max_alignment : unit_bytes, call.limits.max_threads, call.limits.min_blocks,
      arguments);
}

/// The value of each flag with one of these names, written as "-Ifoo", "-I=foo" or "-I" "foo".
std::vector<std::string> values_of(std::span<const std::string> flags, std::string_view short_name,
                                   std::string_view long_name) {
  std::vector<std::string> values;
  for (std::size_t index = 0; index < flags.size(); ++index) {
    std::string_view flag = flags[index];
    if (!flag.starts_with(short_name) && !flag.starts_with(long_name)) continue;
    flag.remove_prefix(flag.starts_with(long_name) ? long_name.size() : short_name.size());
    if (flag.empty() && index + 1 < flags.size()) flag = flags[++index];
    values.emplace_back(flag.substr(std::min(flag.find_first_not_of("= "), flag.size())));
  }
  return values;
}

/// nvJitLink does not inherit these from NVRTC.
std::vector<std::string> link_options(std::span<const std::string> flags, int architecture) {
  const auto last = [&](const std::string& name, const std::string& otherwise) {
    const std::vector<std::string> values = values_of(flags, "-" + name, "--" + name);
    return values.empty() ? otherwise : values.back();
  };
  const auto is_on = [&](const std::string& name, bool otherwise) {
    const std::string value = last(name, otherwise ? "true" : "false");
    return static_cast<int>(value == "true" || value == "1");
  };
  const bool fast = !values_of(flags, "-use_fast_math", "--use_fast_math").empty();
  std::vector<std::string> options{
      "-arch=" + last("gpu-architecture", last("arch", fmt::format("sm_{}", architecture))),
      fmt::format("-ftz={}", is_on("ftz", fast)),
      fmt::format("-prec-div={}", is_on("prec-div", !fast)),
      fmt::format("-prec-sqrt={}", is_on("prec-sqrt", !fast)),
      fmt::format("-fma={}", is_on("fmad", true))};
  if (const std::string most = last("maxrregcount", ""); !most.empty())
    options.push_back("-maxrregcount=" + most);
  return options;
}

// Each kernel is a module of its own, so a variable could not be shared between them.
void check_variables(const ptx_module& code) {
  for (const ptx_module::variable& each : code.user_variables) {
    if (each.is_constant) continue;
    throw error{fmt::format(
        "each kernel of a jit::program would get a copy of its own of the device variable '{}'; "
        "declare it __constant__ if it never changes, or else pass a pointer to device memory",
        each.name)};
  }
}

}  // namespace

jit_source::jit_source(std::string_view text, jit::options options, std::string file_name)
    : text_{plain_source(text)}, options_{std::move(options)}, file_name_{std::move(file_name)} {
  for (jit::header& each : options_.headers) each.source = plain_source(each.source);
  static std::atomic<std::uint64_t> uncacheable{0};
  const std::optional<digest> known = read_identity();
  cacheable_ = known.has_value();
  identity_ = known.value_or(digest{}.with(++uncacheable));
}

std::optional<digest> jit_source::read_identity() const {
  const std::vector<std::string> folders = values_of(options_.flags, "-I", "--include-path");
  const std::vector<std::filesystem::path> paths{folders.begin(), folders.end()};
  std::optional<digest> key = with_source(toolchain_identity().with(file_name_), text_, paths);
  for (const std::string& each : values_of(options_.flags, "-include", "--pre-include")) {
    if (key) key = with_source(*key, fmt::format("#include \"{}\"", each), paths);
  }
  for (const jit::header& each : options_.headers) {
    if (key) key = with_source(key->with(each.name), each.source, paths);
  }
  for (const std::string& each : options_.flags) {
    if (key) key = key->with(each);
  }
  return key;
}

digest jit_source::key(const jit_call& call) const {
  return identity_.with(declare_arguments(call))
      .with(entry_expression(call, {}))
      .with(call.architecture);
}

machine_code jit_source::build(const jit_call& call, std::span<const variant_plan> plans) const {
  compiled result = compile_entries(call, plans, false);
  const ptx_module variables{result.ptx};
  check_variables(variables);
  return {std::move(result.code), std::move(result.entries), variables.static_extents};
}

// The source is compiled once, to LTO code, however many values are baked into it.
machine_code jit_source::bake(const jit_call& call, const variant_plan& plan,
                              std::span<const table_values> tables) const {
  const auto to_lto = [&] {
    compiled result = compile_entries(call, {&plan, 1}, true);
    return machine_code{std::move(result.code), std::move(result.entries), {}}.serialize();
  };
  const digest stored = key(call).with(entry_expression(call, plan));
  const machine_code lto = machine_code::parse(
      cacheable_ ? disk_cache::shared().load_or_build(stored, to_lto) : to_lto());
  const bakeable_code code{{link_input::lto, lto.cubin},
                           lto.entries.front(),
                           link_options(options_.flags, call.architecture)};
  const ptx_module folded = code.fold(plan.places, tables);
  check_variables(folded);
  return code.assemble(folded);
}

compiled jit_source::compile_entries(const jit_call& call, std::span<const variant_plan> plans,
                                     bool to_lto) const {
  nvrtc_job job{.source = fmt::format("{}#line 1 {}\n{}\n{}", prelude, as_literal(file_name_),
                                      text_, declare_arguments(call)),
                .name = file_name_,
                .headers = options_.headers,
                .options = options_.flags};
  for (const auto& [name, text] : embedded_headers()) job.headers.push_back({name, text});
  if (values_of(job.options, "-arch", "--gpu-architecture").empty()) {
    job.options.push_back(fmt::format("-arch=sm_{}", call.architecture));
  }
  if (values_of(job.options, "-std", "--std").empty()) job.options.emplace_back("-std=c++20");
  if (to_lto)
    job.options.insert(job.options.end(), {"-dlto", "-rdc=true", "-DCONSTMEM_BAKED_BUILD"});
  if (to_lto && CUDA_VERSION >= 13000) job.options.emplace_back("--gen-opt-lto");  // As for files.
  std::ranges::move(toolkit_includes(), std::back_inserter(job.options));
  for (const variant_plan& plan : plans) job.entries.push_back(entry_expression(call, plan));

  compiled result = compile(job);
  // Otherwise this code would be stored under the key of the file as it was.
  if (cacheable_ && read_identity() != identity_) {
    throw error{"a file that " + file_name_ + " includes has changed; make a new jit::program"};
  }
  return result;
}

}  // namespace constmem::detail::cuda
