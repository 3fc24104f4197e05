#include "cuda/compile/lto_source.hpp"

#include <constmem/cuda/device/table_descriptor.hpp>
#include <constmem/error.hpp>
#include <constmem/placements.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <cstdlib>
#include <future>

#include "cuda/compile/hooks.hpp"
#include "cuda/ptx/calls.hpp"

namespace constmem::detail::cuda {
namespace {

const ptx_module::function& entry_of(const ptx_module& code, const std::string& name) {
  if (const ptx_module::function* found = code.entry(name)) return *found;
  throw build_error{"the LTO code lacks " + name};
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
    if (alignment.size() == 1 && size != npos && line.contains(".b8") &&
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
  if (code.text.contains("_smem_size")) {
    throw build_error{"the kernel reads the size of its shared memory, so no table can lie there"};
  }
  check_use(table_use::of(entry, {"constmem_shared", "constmem_aligned_shared"}, "shared"),
            argument);
}

/// With no trial to tell, the parameters are only sure to be fast if no address is computed.
void check_fixed_addresses(const ptx_module::function& entry, std::size_t bytes) {
  const auto [block, declared_bytes] = parameter_block_of(entry);
  // Behind a branch, the compiler reads even fixed addresses through a copy of the block's.
  const name_set starts = spread(entry, {block}, [](const auto& each, const name_set& from) {
    return each.is("mov") && mentions(each.inputs, from);
  });
  const auto computes_address = [&](const ptx_module::instruction& each) {
    return !each.is("mov") && mentions(each.inputs, starts);
  };
  if (bytes > std::stoul(std::string{declared_bytes}) ||
      std::ranges::any_of(entry.body, computes_address)) {
    throw build_error{"the tables are better left in global memory"};
  }
}

/// Null if the code has none of that name. Run-time source gets new private names in each compile.
const ptx_module::variable* find_variable(const ptx_module& code, const std::string& name) {
  auto found = std::ranges::find(code.variables, name, &ptx_module::variable::name);
  if (found == code.variables.end()) {
    found = std::ranges::find(code.variables, lasting_name(name),
                              [](const auto& each) { return lasting_name(each.name); });
  }
  return found == code.variables.end() ? nullptr : &*found;
}

void check_bindable(const ptx_module& code, const ptx_module::variable& bound) {
  const auto points_at_it = [&](const auto& each) { return mentions(each.initial, {bound.name}); };
  if (bound.is_constant && std::ranges::none_of(code.variables, points_at_it)) return;
  throw build_error{fmt::format("'{}' cannot be compiled in: {}", users_name(bound.name),
                                bound.is_constant ? "another variable holds its address"
                                                  : "it is not a __constant__ variable")};
}

}  // namespace

std::vector<std::string_view> lto_code::names_in(std::string_view object) {
  std::vector<std::string_view> names;
  for (std::size_t start = 0, at = 0; at < object.size(); ++at) {
    if (std::isalnum(static_cast<unsigned char>(object[at])) != 0 || object[at] == '_') continue;
    if (object[at] == '\0' && at > start) names.push_back(object.substr(start, at - start));
    start = at + 1;
  }
  return names;
}

std::optional<std::string> lto_code::find_entry(std::string_view object, std::string_view mangled) {
  const std::string wanted = lasting_name(mangled);
  const bool is_private = !compilation_id(mangled).empty();
  std::optional<std::string> found;
  for (const std::string_view name : names_in(object)) {
    // The host's stub of a static kernel has the name that the kernel has without -rdc.
    const bool has_prefix = name.starts_with("__nv_static_");
    if (name != mangled && !((is_private || has_prefix) && lasting_name(name) == wanted)) continue;
    if (has_prefix || !found) found = name;
    if (has_prefix) break;
  }
  return found;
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

lto_source::lto_source(subject about, std::function<lto_code()> make)
    : about_{std::move(about)}, make_{std::move(make)} {
  about_.identity = about_.identity.with(about_.architecture);
  for (const std::string& each : about_.symbols)
    about_.identity = about_.identity.with(lasting_name(each));
}

machine_code lto_source::build(const link_job& job) {
  machine_code result = fold(job);
  result.image = about_.tools->assemble(result.image, about_.architecture, code().options);
  return result;
}

machine_code lto_source::fold(const link_job& job) {
  machine_code result{{}, {code().entry}};
  for (const auto& [argument, where] : job.moved) {
    const table_use& use = inspect().uses.at(argument);
    check_use(use, argument);
    result.is_risky = result.is_risky || (use.diverges && where != place::shared);
  }

  own_variables own;
  const std::string text = fold_symbols(job, link_candidate(job), result, own);
  const ptx_module linked{text};
  const ptx_module::function& entry = entry_of(linked, code().entry);
  check_function_addresses(linked, entry.name);
  for (const auto& [argument, where] : job.moved) check_place(linked, entry, argument, where);
  if (job.is_untimed) check_fixed_addresses(entry, job.parameter_bytes);

  text_edits edits{text};
  if (code().has_hooks) {
    const std::string_view declared = parameter_block_of(entry).second;
    edits.replace(declared,
                  std::to_string(std::clamp<std::size_t>(job.parameter_bytes, unit_bytes,
                                                         std::stoul(std::string{declared}))));
  }
  std::string directives = code().directives;
  const std::string all_directives = directives + std::string{entry.header};
  if (job.block_threads > 0 && !all_directives.contains("ntid") &&
      !all_directives.contains(".maxnreg")) {
    directives += fmt::format(".maxntid {}\n", job.block_threads);
  }
  edits.insert_after(entry.header, directives);
  align_shared_arrays(text, edits);
  result.variables = share_variables(linked, false, edits, own);
  result.image = edits.apply();
  return result;
}

std::string lto_source::fold_symbols(const link_job& job, const std::string& text,
                                     machine_code& result, own_variables& own) {
  if (job.symbols.empty() && code().has_hooks) return text;
  const ptx_module linked{text};
  std::map<std::string, known_bytes, std::less<>> known;
  for (std::size_t index = 0; const auto& [where, part] : job.symbols) {
    const std::string& wanted = about_.symbols.at(index++);
    if (wanted.empty()) {
      throw build_error{
          "a bound symbol is not in the kernel's own file, or with -rdc in one that has LTO code"};
    }
    const ptx_module::variable* bound = find_variable(linked, wanted);
    const std::string& name = result.symbols.emplace_back(bound == nullptr ? "" : bound->name);
    if (bound == nullptr) continue;
    check_bindable(linked, *bound);
    known_bytes& whole = known[name];
    whole.resize(std::max(whole.size(), part.size()));
    for (std::size_t byte = 0; byte < part.size(); ++byte) {
      if (part[byte]) whole[byte] = part[byte];
    }
    own[name] = own[name] || where == place::global ||
                (where == place::baked && may_be_read_apart(linked, code().entry, name));
  }

  text_edits edits{text};
  for (const ptx_module::variable& each : linked.variables) {
    if (const auto bound = known.find(each.name); bound != known.end())
      edits.replace(each.text, declaration_with(each, bound->second));
  }
  for (const auto& [index, bytes] : job.known_arguments) {
    if (!code().has_hooks) known[fmt::format("{}_param_{}", code().entry, index)] = bytes;
  }
  fold_loads(linked, known, edits);
  return edits.apply();
}

const lto_code& lto_source::code() {
  const std::scoped_lock locked{lock_};
  return code_ ? *code_ : code_.emplace(make_());
}

// A candidate's own PTX can hide a misuse, which the compiler may turn into anything at all.
const lto_source::inspection& lto_source::inspect() {
  const std::scoped_lock locked{lock_};
  if (inspection_) return *inspection_;
  // That optimiser ignores the options that keep a function's static variables.
  if (about_.architecture >= 100 && about_.tools->major() >= 13) refuse_mutable_statics();
  const std::string text = link_with(probing_hooks(about_.tables), {.keeps_local_statics = true});
  const ptx_module linked{text};
  inspection found{.has_local_statics = !local_statics(linked).empty()};
  for (const std::size_t each : about_.tables)
    found.uses[each] = table_use::of(entry_of(linked, code().entry), {probe_name(each)}, "");
  return inspection_.emplace(std::move(found));
}

void lto_source::refuse_mutable_statics() {
  const std::string hooks = probing_hooks(about_.tables);
  const std::vector<std::string> used =
      local_statics(ptx_module{link_with(hooks, {.is_off = true})});
  if (used.empty()) return;
  const std::string text = link_with(hooks, {.is_off = true, .keeps_other_kernels = true});
  const ptx_module whole_file{text};
  for (const std::string& name : used) {
    if (is_lookup_table(whole_file, name)) continue;
    throw build_error{fmt::format(
        "code that is built at run time for sm_{} cannot share '{}', which is static in a "
        "function; declare it outside the function",
        about_.architecture, users_name(name))};
  }
}

// A copy is good only if nothing depends on its address, and if it lives in registers.
std::string lto_source::link_candidate(const link_job& job) {
  const auto is_folded = [](const auto& each) { return !each.known.empty(); };
  const optimisation wanted{
      .unrolls = job.unrolls,
      .folds_loads = !code().has_hooks || std::ranges::any_of(job.symbols, is_folded),
      .keeps_local_statics = inspect().has_local_statics};
  if (!code().has_hooks) {
    const std::scoped_lock locked{lock_};
    std::string& text = without_hooks_[job.unrolls];
    if (text.empty()) text = link_with(probing_hooks({}), wanted);
    return text;
  }
  const auto is_only_read = [&](std::size_t argument) {
    return inspect().uses.at(argument).other_use.empty();
  };
  if (!job.copied.empty() && std::ranges::all_of(job.copied, is_only_read)) {
    std::string text = link_with(job.copying_hooks, wanted);
    if (largest_local_array(text) < max_copied_record_bytes) return text;
  }
  return link_with(job.hooks, wanted);
}

std::string lto_source::link_with(const std::string& hooks, optimisation wanted) {
  const toolkit& tools = *about_.tools;
  const std::string target = "-arch=" + tools.target_for(about_.architecture).for_linker();
  const compiled unit = tools.compile({.source = hooks,
                                       .name = "constmem_hooks.cu",
                                       .options = {target, "-dlto", "-rdc=true", "-minimal"}});
  std::vector<link_input> inputs{{link_input::lto, unit.code}};
  for (const std::string& each : code().inputs) inputs.push_back({code().type, each});
  std::vector<std::string> options = code().options;
  options.insert(options.end(), {target, "-lto", "-ptx"});
  if (!wanted.keeps_other_kernels) options.push_back("-kernels-used=" + code().entry);
  // Otherwise a variable that only the host writes is taken for a constant, and folded unseen.
  options.emplace_back("-variables-used=*");
  // -O0 alone would turn these two passes off for every later link in the process.
  if (wanted.is_off) {
    options.insert(options.end(), {"-O0", "-Xnvvm=-Xllc", "-Xnvvm=-lsa-opt=1", "-Xnvvm=-Xllc",
                                   "-Xnvvm=-memory-space-opt=1"});
  }
  const auto tell_optimiser = [&](const std::string& option) {
    options.insert(options.end(), {"-Xnvvm=-Xopt", "-Xnvvm=" + option});
  };
  // Values fold only where a loop is fully unrolled, and the usual limit stops at short ones.
  if (wanted.unrolls) tell_optimiser("-unroll-threshold=20000");
  // The assembler can only unroll fully a loop that has not been unrolled in part.
  if (wanted.unrolls && wanted.folds_loads) tell_optimiser("-unroll-runtime=false");
  // With the other kernels gone, these passes take a static that only they write for a constant.
  if (wanted.keeps_local_statics) {
    tell_optimiser("-disable-GlobalOptimizerPass");
    tell_optimiser("-disable-IPSCCPPass");
  }
  // Such options stay set for the thread that gave them, so each link has a thread of its own.
  return std::async(std::launch::async, [&] { return tools.link(inputs, options); }).get();
}

}  // namespace constmem::detail::cuda
