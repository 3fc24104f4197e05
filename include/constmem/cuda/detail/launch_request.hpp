#pragma once

// One CUDA launch with its types removed, as the templates hand it to the library.

#include <constmem/cuda/bind.hpp>
#include <constmem/cuda/config.hpp>
#include <constmem/cuda/device/table_descriptor.hpp>
#include <constmem/detail/table_values.hpp>
#include <constmem/detail/variant_plan.hpp>

#include <cstddef>
#include <span>
#include <type_traits>
#include <utility>

namespace constmem::detail {

struct launch_request {
  const launch_config* config;
  /// Points to each kernel parameter. Entries use them all; a user's own kernel skips the first
  /// two, which are the parameter block and the function.
  void** parameters;
  std::span<const table_values> tables;
  table_descriptor* wires;  ///< One for each table. The library fills them in.
  std::span<const bound_symbol*> symbols;
  bool prepare_only;
};

inline constexpr std::size_t entry_parameters = 2;

/// One compiled variant of an entry, by its host stub.
struct entry_stub {
  variant_plan plan;
  const void* function;
};

/// `variants` must be the same array at each call for one entry.
void launch_entry(std::span<const entry_stub> variants, const launch_request& request);
void launch_kernel(const void* kernel, const launch_request& request);

template <class Argument>
inline constexpr bool is_bound = std::is_same_v<std::remove_cvref_t<Argument>, bound_symbol>;

/// Collects a launch's arguments, one by one. The ordinary ones must outlive it.
template <class... Arguments>
class argument_list {
 public:
  static constexpr int table_count = (0 + ... + static_cast<int>(table_like<Arguments>));
  static_assert(table_count <= max_tables,
                "constmem: a launch takes 16 tables at most; group them in a record");

  static constexpr int symbol_count = (0 + ... + static_cast<int>(is_bound<Arguments>));
  static_assert(symbol_count <= max_tables, "constmem: a launch binds 16 symbols at most");

  static_assert((... && !is_from<Arguments, origin::opencl>),
                "constmem: an OpenCL buffer cannot be a table of a CUDA launch");

  void add_value(const void* value) { parameters_[passed_++] = const_cast<void*>(value); }

  const table_values& add_table(table_values values) {
    add_value(&wires_[tables_added_]);
    return tables_[tables_added_++] = std::move(values);
  }

  template <class Argument>
  void add_if_bound([[maybe_unused]] const Argument& argument) {
    if constexpr (is_bound<Argument>) symbols_[symbols_added_++] = &argument;
  }

  launch_request request(const launch_config& config, const void* function, bool prepare_only) {
    parameters_[1] = const_cast<void*>(function);
    return {&config,     parameters_, {tables_, tables_added_}, wires_, {symbols_, symbols_added_},
            prepare_only};
  }

 private:
  void* parameters_[entry_parameters + sizeof...(Arguments)]{};
  table_values tables_[table_count == 0 ? 1 : table_count];
  table_descriptor wires_[table_count == 0 ? 1 : table_count]{};
  const bound_symbol* symbols_[symbol_count == 0 ? 1 : symbol_count]{};
  std::size_t passed_ = entry_parameters;
  std::size_t tables_added_ = 0;
  std::size_t symbols_added_ = 0;
};

}  // namespace constmem::detail
