#include "cuda/compile/lto_source.hpp"

#include <constmem/cuda/detail/variant_plan.hpp>
#include <constmem/cuda/device/table_descriptor.hpp>
#include <constmem/error.hpp>
#include <constmem/placements.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>

#include "cuda/compile/hooks.hpp"
#include "cuda/compile/ptx_variables.hpp"
#include "tuning/launch_layout.hpp"

namespace constmem::detail::cuda {
namespace {

constexpr std::size_t npos = std::string_view::npos;

/// Exact if the tables' sizes are compiled in; otherwise one of a few sizes.
std::size_t parameter_bytes_for(const candidate& wanted, const described_launch& launch) {
  if (!wanted.places.uses(place::parameter)) return 0;
  const std::size_t exact = lay_out(wanted.places, launch.tables, 0).parameter;
  for (std::size_t index = 0; const argument& each : launch.arguments) {
    const bool varies = each.type.has_table() && wanted.places[each.table] == place::parameter &&
                        !wanted.knows(index, fact::about::shape);
    if (varies)
      return *std::ranges::lower_bound(parameter_sizes,
                                       std::min<std::size_t>(exact, max_parameter_bytes));
    ++index;
  }
  return exact;
}

/// The entry's last parameter, as its name and the digits of its size.
std::pair<std::string_view, std::string_view> parameter_block_of(
    const ptx_module::function& entry) {
  const std::string_view list = entry.header.substr(0, entry.header.rfind(']'));
  const std::string_view declared = list.substr(0, list.rfind('['));
  return {declared.substr(declared.rfind(' ') + 1), list.substr(declared.size() + 1)};
}

std::size_t largest_local_array(const std::string& ptx) {
  std::size_t largest = 0;
  for (std::size_t at = ptx.find("\t.local "); at != npos; at = ptx.find("\t.local ", at + 1)) {
    largest =
        std::max<std::size_t>(largest, std::strtoul(&ptx[ptx.find('[', at) + 1], nullptr, 10));
  }
  return largest;
}

// The assembler merges loads from shared memory by itself, but after LTO only if the array says so.
void align_shared_arrays(std::string_view ptx, text_edits& edits) {
  constexpr std::string_view declared = "\t.shared .align ";
  for (std::size_t at = ptx.find(declared); at != npos; at = ptx.find(declared, at + 1)) {
    const std::string_view line =
        ptx.substr(at + declared.size(), ptx.find(';', at) - at - declared.size());
    const std::string_view alignment = line.substr(0, line.find(' '));
    const std::size_t size = line.rfind('[');
    if (alignment.size() == 1 && size != npos && line.find(".b8") != npos &&
        std::strtoul(&line[size + 1], nullptr, 10) % unit_bytes == 0) {
      edits.replace(alignment, std::to_string(unit_bytes));
    }
  }
}

void check_use(const table_use& use, std::size_t argument) {
  if (use.other_use.empty()) return;
  throw build_error{
      fmt::format("argument {} must stay in global memory: its address may reach `{}`",
                  argument + 1, use.other_use)};
}

void check_place(const ptx_module& code, const ptx_module::function& entry, std::size_t argument,
                 place where) {
  if (where == place::constant)
    return check_use(table_use::of(entry, {"constmem_linked_arena"}, "const"), argument);
  if (where == place::parameter) {
    return check_use(table_use::of(entry, {parameter_block_of(entry).first}, "param"), argument);
  }
  if (code.text.find("_smem_size") != npos) {
    throw build_error{"the kernel reads the size of its shared memory, so no table can lie there"};
  }
  check_use(table_use::of(entry, {"constmem_shared", "constmem_aligned_shared"}, "shared"),
            argument);
}

/// With no trial to tell, the parameters are only sure to be fast if no address is computed.
void check_fixed_addresses(const ptx_module::function& entry, std::size_t bytes) {
  const auto [block, declared_bytes] = parameter_block_of(entry);
  const auto takes_address = [&, name = block](const ptx_module::instruction& each) {
    return mentions(each.inputs, {name});
  };
  if (bytes > std::stoul(std::string{declared_bytes}) ||
      std::ranges::any_of(entry.body, takes_address)) {
    throw build_error{"the tables are better left in global memory"};
  }
}

}  // namespace

// The object names its kernels in plain text, in order to register them.
std::optional<std::string> lto_code::find_entry(std::string_view object, std::string_view mangled) {
  constexpr std::string_view entry_prefix = "_ZN8constmem5entryI";
  const std::string wanted = lasting_name(mangled);
  for (std::size_t at = object.find(entry_prefix); at != npos;
       at = object.find(entry_prefix, at + 1)) {
    const std::size_t start = object.rfind('\0', at) + 1;
    const std::string_view name = object.substr(start, object.find('\0', at) - start);
    const bool is_kernel = start == at || name.starts_with("__nv_static_");
    if (is_kernel && lasting_name(name) == wanted) return std::string{name};
  }
  return std::nullopt;
}

std::vector<std::string> lto_code::floating_point_options(std::string_view object) {
  const std::size_t middle = std::min(object.find(" -prec_div="), object.size());
  const std::string_view recorded = object.substr(middle - std::min<std::size_t>(middle, 16), 64);
  std::vector<std::string> options;
  using pair = std::pair<std::string_view, std::string_view>;
  for (const auto& [written, option] :
       {pair{"-ftz=", "-ftz="}, pair{"-prec_div=", "-prec-div="},
        pair{"-prec_sqrt=", "-prec-sqrt="}, pair{"-fmad=", "-fma="}}) {
    const std::size_t at = recorded.find(written);
    if (at == npos) {
      throw build_error{"this toolkit's LTO code does not say which floating-point flags it needs"};
    }
    options.push_back(fmt::format("{}{}", option, recorded[at + written.size()]));
  }
  return options;
}

link_job::link_job(const candidate& wanted, const described_launch& launch)
    : hooks{hooks_for(wanted, launch)},
      copied{records_to_copy(wanted, launch)},
      copying_hooks{copied.empty() ? "" : hooks_for(wanted, launch, copied)},
      parameter_bytes{parameter_bytes_for(wanted, launch)},
      block_threads{wanted.knows_block() ? launch.block[0] * launch.block[1] * launch.block[2] : 0},
      unrolls{wanted.unrolls} {
  for (std::size_t index = 0; const argument& each : launch.arguments) {
    const table_info& table = each.type.table;
    // A place that the user has named is the user's to vouch for. Baked values lie in global
    // memory.
    if (each.type.has_table() && table.places == 0 &&
        !contains(set_of<place::global, place::baked>, wanted.places[each.table])) {
      moved.emplace(index, wanted.places[each.table]);
      is_untimed = !table.is_tuned;
    }
    ++index;
  }
}

digest link_job::key(const candidate& wanted, const described_launch& launch) {
  return wanted.key().with(digest{parameter_bytes_for(wanted, launch),
                                  wanted.places.uses(place::shared) ? launch.shared_bytes : 0});
}

machine_code lto_source::build(const link_job& job) {
  machine_code result = fold(job);
  result.image = assemble(result.image, architecture_, code().options);
  return result;
}

machine_code lto_source::fold(const link_job& job) {
  machine_code result{{}, {code().entry}};
  for (const auto& [argument, where] : job.moved) {
    const table_use& use = use_of(argument);
    check_use(use, argument);
    result.is_risky = result.is_risky || (use.diverges && where != place::shared);
  }

  const std::string text = link_candidate(job);
  const ptx_module linked{text};
  const ptx_module::function* entry = linked.entry(code().entry);
  if (entry == nullptr) throw build_error{"the LTO code lacks " + code().entry};
  for (const auto& [argument, where] : job.moved) check_place(linked, *entry, argument, where);
  if (job.is_untimed) check_fixed_addresses(*entry, job.parameter_bytes);

  text_edits edits{text};
  const std::string_view declared_bytes = parameter_block_of(*entry).second;
  const std::size_t block_bytes = std::clamp<std::size_t>(job.parameter_bytes, unit_bytes,
                                                          std::stoul(std::string{declared_bytes}));
  edits.replace(declared_bytes, std::to_string(block_bytes));
  std::string directives = code().directives;
  const std::string all_directives = directives + std::string{entry->header};
  if (job.block_threads > 0 && all_directives.find("ntid") == npos &&
      all_directives.find(".maxnreg") == npos) {
    directives += fmt::format(".maxntid {}\n", job.block_threads);
  }
  edits.insert_after(entry->header, directives);
  align_shared_arrays(text, edits);
  result.variables = share_variables(linked, false, edits);
  result.image = edits.apply();
  return result;
}

const lto_code& lto_source::code() {
  const std::scoped_lock locked{lock_};
  return code_ ? *code_ : code_.emplace(make_());
}

// A candidate's own PTX can hide a misuse, which the compiler may turn into anything at all.
const table_use& lto_source::use_of(std::size_t argument) {
  const std::scoped_lock locked{lock_};
  if (uses_.empty()) {
    const std::string text = link_with(probing_hooks(tables_), false);
    const ptx_module linked{text};
    const ptx_module::function* entry = linked.entry(code().entry);
    if (entry == nullptr) throw build_error{"the LTO code lacks " + code().entry};
    for (const std::size_t each : tables_)
      uses_[each] = table_use::of(*entry, {probe_name(each)}, "");
  }
  return uses_.at(argument);
}

// A copy is good only if nothing depends on its address, and if it lives in registers.
std::string lto_source::link_candidate(const link_job& job) {
  const auto is_only_read = [&](std::size_t argument) {
    return use_of(argument).other_use.empty();
  };
  if (!job.copied.empty() && std::ranges::all_of(job.copied, is_only_read)) {
    std::string text = link_with(job.copying_hooks, job.unrolls);
    if (largest_local_array(text) < max_copied_record_bytes) return text;
  }
  return link_with(job.hooks, job.unrolls);
}

std::string lto_source::link_with(const std::string& hooks, bool unrolls) {
  const std::string target = "-arch=" + target_for(architecture_).for_linker();
  const compiled unit = compile({.source = hooks,
                                 .name = "constmem_hooks.cu",
                                 .options = {target, "-dlto", "-rdc=true", "-minimal"}});
  std::vector<link_input> inputs{{link_input::lto, unit.code}};
  for (const std::string& each : code().inputs) inputs.push_back({code().type, each});
  std::vector<std::string> options = code().options;
  options.insert(options.end(), {target, "-lto", "-ptx", "-kernels-used=" + code().entry});
  // Otherwise a variable that only the host writes is taken for a constant, and folded unseen.
  options.emplace_back("-variables-used=*");
  // Values fold only where a loop is fully unrolled, and the usual limit stops at short ones.
  if (unrolls) options.insert(options.end(), {"-Xnvvm=-Xopt", "-Xnvvm=-unroll-threshold=20000"});
  return link(inputs, options);
}

}  // namespace constmem::detail::cuda
