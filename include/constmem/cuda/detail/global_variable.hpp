#pragma once

#include <constmem/detail/export.hpp>

#include <cstddef>

namespace constmem::detail {

/// What each file's copy of a global holds. The library writes it.
struct global_location {
  unsigned long long units;  // The address, in units, so that its alignment shows.
  std::size_t count;
};

/// Joins one file's copy to the others of the same name, for as long as the file is loaded.
class CONSTMEM_API global_registration {
 public:
  /// `name` is the mangled name of a type that stands for the global.
  global_registration(const char* name, const void* symbol) noexcept;
  global_registration(const global_registration&) = delete;
  global_registration& operator=(const global_registration&) = delete;
  ~global_registration();

 private:
  const void* symbol_;
};

// These act on the current device. `symbol` is any file's copy.
CONSTMEM_API global_location locate_global(const void* symbol);
CONSTMEM_API void resize_global(const void* symbol, std::size_t count, std::size_t element_bytes);
CONSTMEM_API void assign_global(const void* symbol, const void* values, std::size_t count,
                                std::size_t element_bytes);
/// Calls `make_room(context, count)` for the place to write the elements.
CONSTMEM_API void read_global(const void* symbol,
                              void* (*make_room)(void* context, std::size_t count), void* context);

}  // namespace constmem::detail
