#include "cuda/compile/baking.hpp"

#include <constmem/error.hpp>

#include <fmt/format.h>

#include <charconv>

#include "cuda/modules/files.hpp"
#include "residency/residency.hpp"
#include "tuning/baked_image.hpp"

namespace constmem::detail::cuda {
namespace {

constexpr std::string_view entry_prefix = "_ZN8constmem6detail5entry";

/// nvcc names what is private to a file `<length>_INTERNAL_<hash of the path>_<more>`, and the
/// last part differs from one compilation to the next. This leaves it out.
std::string comparable(std::string_view mangled) {
  constexpr std::size_t hash_digits = 8;
  mangled.remove_prefix(std::min(mangled.find(entry_prefix), mangled.size()));
  std::string name;
  while (!mangled.empty()) {
    std::size_t length = 0;
    const char* digits_end = std::from_chars(&mangled.front(), &mangled.back(), length).ptr;
    const auto digits = static_cast<std::size_t>(digits_end - &mangled.front());
    const std::string_view part = mangled.substr(digits, length);
    if (part.starts_with("_INTERNAL_") || part.starts_with("_GLOBAL__N__")) {
      name += part.substr(0, part.find_first_of("0123456789abcdef") + hash_digits);
      mangled.remove_prefix(digits + part.size());
    } else {
      name += mangled.front();
      mangled.remove_prefix(1);
    }
  }
  return name;
}

/// The object names its kernels in plain text, in order to register them.
std::optional<std::string> find_entry(std::string_view object, const std::string& wanted) {
  for (std::size_t at = object.find(entry_prefix); at != std::string_view::npos;
       at = object.find(entry_prefix, at + 1)) {
    const std::size_t start = object.rfind('\0', at) + 1;
    const std::string_view name = object.substr(start, object.find('\0', at) - start);
    if ((start == at || name.starts_with("__nv_static_")) && comparable(name) == wanted) {
      return std::string{name};
    }
  }
  return std::nullopt;
}

/// nvJitLink does not inherit these from the code, although the object records them.
std::vector<std::string> floating_point_options(std::string_view object) {
  const std::size_t middle = std::min(object.find(" -prec_div="), object.size());
  const std::string_view recorded = object.substr(middle - std::min<std::size_t>(middle, 16), 64);
  std::vector<std::string> options;
  using pair = std::pair<std::string_view, std::string_view>;
  for (const auto& [written, option] :
       {pair{"-ftz=", "-ftz="}, pair{"-prec_div=", "-prec-div="},
        pair{"-prec_sqrt=", "-prec-sqrt="}, pair{"-fmad=", "-fma="}}) {
    const std::size_t at = recorded.find(written);
    if (at == std::string_view::npos) {
      throw error{"this toolkit's LTO code does not say which floating-point flags it needs"};
    }
    options.push_back(fmt::format("{}{}", option, recorded[at + written.size()]));
  }
  return options;
}

/// CUDA source that defines `constmem_baked_table`, which returns a `baked_table`.
std::string baked_unit(place_list places, std::span<const table_values> tables) {
  std::string source = fmt::format(
      "struct baked_table {{ const void* data; int extents[{}]; int size; }};\n", max_rank);
  std::string choices;
  for (int index = 0; const table_values& table : tables) {
    if (place_of(places, index) == place::baked) {
      source += fmt::format(
          "alignas({1}) static __device__ constexpr unsigned constmem_baked_words_{0}[] = "
          "{{{2}}};\n"
          "static __device__ constexpr baked_table constmem_baked_{0} = "
          "{{constmem_baked_words_{0}, {{{3}}}, {4}}};\n",
          index, table.alignment, baked_words(table), fmt::join(table.shape.extents, ", "),
          table.shape.size);
      choices += fmt::format("table == {0} ? &constmem_baked_{0} : ", index);
    }
    ++index;
  }
  return source + fmt::format(
                      "extern \"C\" __device__ const void* constmem_baked_table(int table) {{ "
                      "return {}nullptr; }}\n",
                      choices);
}

/// For a kernel that reads `place::constant` as well. It is dropped if none does.
std::string arena_unit() {
  return fmt::format(
      "struct alignas(16) constmem_unit {{ unsigned words[4]; }};\n"
      "alignas({}) __constant__ constmem_unit constmem_linked_arena[{}];\n",
      max_alignment, default_arena_bytes / unit_bytes);
}

}  // namespace

ptx_module bakeable_code::fold(place_list places, std::span<const table_values> tables) const {
  const compiled values =
      compile({.source = arena_unit() + baked_unit(places, tables),
               .name = "baked_values.cu",
               .options = {options.front(), "-dlto", "-rdc=true", "-std=c++17"}});
  std::vector<std::string> all = options;
  all.insert(all.end(), {"-lto", "-ptx", "-kernels-used=" + entry});
  // Otherwise a variable that only the host writes is taken for a constant, and folded unseen.
  all.emplace_back("-variables-used=*");
  // Values fold only where a loop is fully unrolled, and the usual limit stops at short ones.
  all.insert(all.end(), {"-Xnvvm=-Xopt", "-Xnvvm=-unroll-threshold=20000"});
  return ptx_module{link({{code, {link_input::lto, values.code}}}, all)};
}

machine_code bakeable_code::assemble(const ptx_module& folded) const {
  return {link({{{link_input::ptx, folded.without_unused_variables}}}, options),
          {entry},
          folded.static_extents};
}

file_baker::file_baker(const std::string& mangled_entry, const void* binary, int architecture) {
  const std::string wanted = comparable(mangled_entry);
  const bool found = visit_files(binary, [&](const source_file& file) {
    code_.code = {link_input::object, {file.lto_begin, file.lto_end}};
    code_.entry = find_entry(code_.code.bytes, wanted).value_or("");
    return !code_.entry.empty();
  });
  if (!found) {
    throw error{
        "this launch bakes a table, so its file needs LTO code: add "
        "constmem_enable_baking(<target> <file.cu>) to CMakeLists.txt"};
  }
  code_.options = floating_point_options(code_.code.bytes);
  code_.options.insert(code_.options.begin(), fmt::format("-arch=sm_{}", architecture));
  key_ = toolchain_identity().with(code_.code.bytes).with(code_.entry).with(architecture);
}

machine_code file_baker::bake(place_list places, std::span<const table_values> tables) const {
  const ptx_module folded = code_.fold(places, tables);
  if (!folded.user_variables.empty()) {
    throw error{fmt::format(
        "a baked kernel would get a copy of its own of the device variable '{}'; pass its address "
        "or its values as an argument, or do not bake",
        folded.user_variables.front().name)};
  }
  return code_.assemble(folded);
}

}  // namespace constmem::detail::cuda
