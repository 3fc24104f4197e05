#include "cuda/compile/jit_source.hpp"

#include <constmem/error.hpp>
#include <constmem/placements.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <atomic>
#include <sstream>

#include "cache/disk_cache.hpp"
#include "cache/source_digest.hpp"
#include "cuda/compile/nvrtc_flags.hpp"
#include "cuda/ptx/calls.hpp"
#include "cuda/ptx/variables.hpp"
#include "support/trace.hpp"

namespace constmem::detail::cuda {
namespace {

constexpr std::string_view plain_prelude = R"(#include <constmem/cuda/device/signature.cuh>
#define CONSTMEM_CONSTANT __constant__
#if __cplusplus >= 201703L
#include <constmem/cuda/device/constant_span.cuh>
#include <constmem/device_ptr.hpp>
#include <constmem/string.hpp>
#endif
)";

// An entry can only call a `__device__` function, so the user's kernels become such. What their
// attributes say is taken from the source as it stands.
constexpr std::string_view entry_prelude = R"(#include <constmem/cuda/device/entry.cuh>
#include <constmem/device_ptr.hpp>
#include <constmem/string.hpp>
#define CONSTMEM_CONSTANT __constant__
#undef __global__
#define __global__ __device__ __forceinline__
#undef __launch_bounds__
#define __launch_bounds__(...)
#undef __maxnreg__
#define __maxnreg__(...)
#undef __cluster_dims__
#define __cluster_dims__(...)
#undef __grid_constant__
#define __grid_constant__
)";

std::string entry_expression(const jit_call& call, const entry_plan& plan,
                             const variant_plan& variant) {
  std::string arguments;
  for (std::size_t index = 0, table = 0; index < call.arguments.size(); ++index) {
    std::string type =
        fmt::format("decltype(constmem::detail::parameters_of(&{}))::at<{}>", call.name, index);
    if (!call.arguments[index].has_table()) {
      arguments += fmt::format(", constmem::detail::value_argument<{}, {}>", type, index);
      continue;
    }
    const view_kind view = call.plain.parameters[index].view.kind;
    if (call.arguments[index].table.rank == 0 && view != view_kind::constant_ref &&
        view != view_kind::pointer) {
      type = fmt::format("const {}&", type);
    }
    arguments +=
        fmt::format(", constmem::detail::table_argument<{}, {}, constmem::place::{}, {}>", type,
                    index, name_of(variant.places[table]), variant.is_at_start(table));
    ++table;
  }
  return fmt::format(
      "constmem::entry<constmem::call<&{}>, constmem::detail::variant<{}, {}, {}, {}>{}>",
      call.name, variant.parameter_bytes, plan.alignment, call.limits.max_threads,
      call.limits.min_blocks, arguments);
}

std::vector<std::string> entry_expressions(const jit_call& call) {
  const entry_plan plan = plan_entry(call.arguments.data(), call.arguments.size());
  std::vector<std::string> all;
  for (const variant_plan& each : plan.variants) all.push_back(entry_expression(call, plan, each));
  return all;
}

/// What an entry takes over from the kernel that it calls.
std::string directives_of(const jit_call& call) {
  return call.plain.clusters + (call.limits.max_threads == 0 ? call.plain.bounds : "");
}

void read_directives(std::string_view header, jit_function_code& function) {
  std::istringstream lines{std::string{header.substr(header.rfind(')') + 1)}};
  for (std::string line; std::getline(lines, line);) {
    if (line.starts_with('.'))
      (line.contains("cluster") ? function.clusters : function.bounds) += line + '\n';
  }
}

// NVRTC will not give the mangled name of one.
bool names_a_device_function(const build_error& failure) {
  return std::string_view{failure.what()}.contains("Name expression cannot form");
}

// Passing a tensor map on by value copies it to where the hardware cannot read it. It may lie deep
// in a struct, which then has its alignment.
void check_tensor_maps(const jit_call& call) {
  constexpr unsigned tensor_map_alignment = 64;
  const auto may_hold_one = [](const parameter& each) {
    return !each.is_reference && each.type.alignment >= tensor_map_alignment;
  };
  if (!call.plain.uses_tensor_maps || std::ranges::none_of(call.plain.parameters, may_hold_one))
    return;
  throw build_error{fmt::format(
      "{} takes a CUtensorMap in a __grid_constant__ parameter, so its tables must be plain",
      call.name)};
}

}  // namespace

jit_source::jit_source(std::string_view text, jit::options options, std::string file_name)
    : text_{plain_source(text)},
      options_{std::move(options)},
      file_name_{std::move(file_name)},
      tools_{&toolkit::in(options_.toolkit)} {
  for (jit::header& each : options_.headers) each.source = plain_source(each.source);
  static std::atomic<std::uint64_t> uncacheable{0};
  const std::optional<digest> known = read_identity();
  cacheable_ = known.has_value();
  identity_ = known.value_or(digest{}.with(++uncacheable));
}

digest jit_source::key(const jit_call& call) const {
  digest key = identity_.with(call.architecture);
  for (const std::string& each : entry_expressions(call)) key = key.with(each);
  return key;
}

template <class Build>
auto jit_source::cached(const digest& key, Build build) const {
  const auto traced = [&] {
    const trace_range range{"constmem bake"};
    return build();
  };
  if (!cacheable_) return traced();
  return from_bytes<decltype(build())>(
      disk_cache::shared().load_or_build(key, [&] { return to_bytes(traced()); }));
}

jit_function_code jit_source::compile_plain(const std::string& name, int architecture,
                                            const std::vector<std::string>& symbols) const {
  digest key = identity_.with("plain").with(name).with(architecture);
  for (const std::string& each : symbols) key = key.with(each);
  return cached(key, [&] {
    std::vector<std::string> names{signature_expression(name)};
    if (!symbols.empty()) names.push_back(symbols_expression(symbols));
    const std::ptrdiff_t first_symbol = std::ssize(names);
    for (const std::string& each : symbols) names.push_back('&' + each);
    const std::ptrdiff_t first_kernel = std::ssize(names);
    compiled result;
    try {
      names.push_back(name);
      result = compile_with(plain_prelude, names, architecture);
    } catch (const build_error& failure) {
      if (!names_a_device_function(failure)) throw;
      names.pop_back();
      result = compile_with(plain_prelude, names, architecture);
    }
    const ptx_module code{result.ptx};
    const auto mangled = result.entries.begin();
    jit_function_code function{parse_signature(*mangled),
                               {result.code, {mangled + first_kernel, result.entries.end()}},
                               user_variables(code),
                               {},
                               {},
                               {}};
    if (!symbols.empty()) function.symbol_types = parse_signature(mangled[1]);
    function.symbols.assign(mangled + first_symbol, mangled + first_kernel);
    if (const auto* kernel = code.entry(result.entries.back());
        kernel != nullptr && !function.code.entries.empty()) {
      read_directives(kernel->header, function);
      function.shares_functions = shares_function_addresses(code, kernel->name);
    }
    function.uses_tensor_maps = result.ptx.contains(".tensor");
    if (function.shares_state()) function.ptx = result.ptx;
    return function;
  });
}

machine_code jit_source::with_shared_variables(const jit_call& call) const {
  return cached(identity_.with("shared").with(call.name).with(call.architecture), [&] {
    return edit(call, {call.plain.code.image, call.plain.ptx, call.plain.code.entries}, "");
  });
}

machine_code jit_source::compile_entries(const jit_call& call) const {
  check_tensor_maps(call);
  return cached(key(call).with("entries"), [&] {
    return edit(call, compile_with(entry_prelude, entry_expressions(call), call.architecture),
                directives_of(call));
  });
}

// The source is compiled once, however many candidates are built from it.
lto_code jit_source::compile_lto(const jit_call& call) const {
  check_tensor_maps(call);
  return cached(key(call).with("LTO"), [&] {
    std::vector<std::string> options{"-dlto", "-rdc=true", "-DCONSTMEM_LTO_BUILD"};
    if (tools_->major() >= 13) options.emplace_back("--gen-opt-lto");  // As for files.
    compiled result =
        compile_with(entry_prelude, {entry_expressions(call).front()}, call.architecture, options);
    return lto_code{link_input::lto,
                    {std::move(result.code)},
                    result.entries.front(),
                    nvrtc_flags{options_.flags}.for_linker(),
                    directives_of(call)};
  });
}

compiled jit_source::compile_with(std::string_view prelude, std::vector<std::string> names,
                                  int architecture, std::vector<std::string> more_options) const {
  const nvrtc_flags flags{options_.flags};
  // The user's macros must not reach the library's headers.
  std::string hidden;
  std::string restored;
  for (const auto& [name, definition] : flags.macros()) {
    if (name.starts_with("CONSTMEM_") || name.starts_with('_')) continue;
    hidden += fmt::format("#undef {}\n", name);
    restored += fmt::format("#define {}\n\n", definition);
  }
  nvrtc_job job{.source = fmt::format("{}{}{}#line 1 {}\n{}\n", hidden, prelude, restored,
                                      as_literal(file_name_), text_),
                .name = file_name_,
                .headers = options_.headers,
                .options = flags.for_compiler(tools_->target_for(architecture),
                                              prelude == entry_prelude, !more_options.empty()),
                .entries = std::move(names)};
  for (const auto& [name, text] : embedded_headers()) job.headers.push_back({name, text});
  std::ranges::move(more_options, std::back_inserter(job.options));
  for (const std::string& each : tools_->header_folders()) job.options.push_back("-I" + each);

  compiled result = compile_quickly(std::move(job));
  // Otherwise this code would be stored under the key of the file as it was.
  if (cacheable_ && read_identity() != identity_) {
    throw error{"a file that " + file_name_ + " includes has changed; make a new jit::program"};
  }
  return result;
}

compiled jit_source::compile_quickly(nvrtc_job job) const {
  constexpr std::string_view span_header = "cuda/std/span";
  const std::size_t first = text_.find("#include");
  const auto mentions_checks = [](const std::string& flag) {
    return flag.contains("CCCL") || flag.contains("CHECKED") || flag.contains("include");
  };
  const bool needs_only_span = first != npos && first == text_.rfind("#include") &&
                               text_.find(span_header, first) < text_.find('\n', first) &&
                               !mentions_checks(text_.substr(0, first)) &&
                               options_.headers.empty() &&
                               std::ranges::none_of(options_.flags, mentions_checks);
  if (!needs_only_span) return tools_->compile(job);
  job.headers.push_back(
      {std::string{span_header}, "#include <constmem/cuda/device/light_span.cuh>"});
  try {
    return tools_->compile(job);
  } catch (const build_error& failure) {
    if (names_a_device_function(failure)) throw;
    job.headers.pop_back();
    return tools_->compile(job);
  }
}

machine_code jit_source::edit(const jit_call& call, compiled result,
                              const std::string& directives) const {
  const ptx_module code{result.ptx};
  for (const std::string& name : result.entries) check_function_addresses(code, name);
  text_edits edits{result.ptx};
  machine_code edited{std::move(result.code), std::move(result.entries),
                      share_variables(code, true, edits)};
  if (edited.variables.empty() && directives.empty()) return edited;
  for (const std::string& name : edited.entries) {
    if (const auto* entry = code.entry(name)) edits.insert_after(entry->header, directives);
  }
  edited.image =
      tools_->assemble(edits.apply(), call.architecture, nvrtc_flags{options_.flags}.for_linker());
  return edited;
}

std::optional<digest> jit_source::read_identity() const {
  const nvrtc_flags flags{options_.flags};
  if (flags.reads_other_files()) return std::nullopt;
  const std::vector<std::filesystem::path> folders = flags.include_folders();
  std::optional<digest> key =
      with_source(tools_->identity().with(file_name_), text_, folders, file_name_);
  for (const std::string& each : flags.pre_includes()) {
    if (key) key = with_source(*key, fmt::format("#include \"{}\"", each), folders, file_name_);
  }
  for (const jit::header& each : options_.headers) {
    if (key) key = with_source(key->with(each.name), each.source, folders, each.name);
  }
  for (const std::string& each : options_.flags) {
    if (key) key = key->with(each);
  }
  return key;
}

}  // namespace constmem::detail::cuda
