#pragma once

#include <constmem/detail/table_values.hpp>
#include <constmem/detail/word_lock.hpp>

#include <cstddef>

namespace constmem::detail {

/// The current values of a table or record, with no element type. Safe under threads.
class CONSTMEM_API table_state {
 public:
  /// Writes exactly the bytes that were asked for, and does not throw after it has begun.
  using writer = void (*)(const image_ref& target, std::size_t bytes, const void* source);

  table_state() = default;
  table_state(const table_state& other) : values_{other.load()} {}
  table_state(table_state&& other) noexcept : values_{other.exchange({})} {}
  table_state& operator=(const table_state& other);
  table_state& operator=(table_state&& other) noexcept;
  ~table_state() = default;

  [[nodiscard]] table_values load() const noexcept;
  table_values exchange(table_values values) noexcept;

  /// Replaces the values, in the old image if it is the right size and nothing else holds it.
  void assign(table_values layout, const void* source, writer write = copy_bytes);
  void update(std::size_t first, std::size_t count, std::size_t element_bytes, const void* source);
  void update_row(std::size_t row, std::size_t count, std::size_t element_bytes,
                  const void* source);

  [[nodiscard]] table_values subspan(std::size_t first, std::size_t count,
                                     std::size_t element_bytes) const;
  [[nodiscard]] table_values row(std::size_t row, std::size_t element_bytes) const;

 private:
  static void copy_bytes(const image_ref& target, std::size_t bytes, const void* source);

  mutable word_lock lock_;
  table_values values_;
};

}  // namespace constmem::detail
