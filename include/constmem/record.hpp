#pragma once

#include <constmem/detail/device_copyable.hpp>
#include <constmem/detail/packer.hpp>
#include <constmem/detail/table_state.hpp>
#include <constmem/device_ptr.hpp>
#include <constmem/string.hpp>
#include <constmem/vector.hpp>

#include <cstddef>
#include <utility>

namespace constmem {

/// A read-only struct for kernels, with `constmem::vector` and `constmem::string` members to any
/// depth, packed into one image. Every member may be called from many threads at once.
template <class S>
class record {
  static_assert(detail::check_device_copyable<S>());

 public:
  using element_type = S;
  static constexpr detail::table_info info{0};

  record() : record{S{}} {}
  explicit record(const S& value) { store(value); }

  // No move: a record always holds a value, and a copy only shares the image.
  record(const record& other) : state_{other.state_} {}
  record& operator=(const record& other) {
    const detail::word_lock::guard one_writer{writers_, {}};
    if (this != &other) state_ = other.state_;
    return *this;
  }

  void assign(const S& value) {
    const detail::word_lock::guard one_writer{writers_, {}};
    store(value);
  }

  /// Calls `change(S&)` on a copy and stores that, as one step among writers. If it throws, nothing
  /// changes. It may read this record but not write it.
  template <class Change>
  void modify(Change&& change) {
    const detail::word_lock::guard one_writer{writers_, {}};
    S changed = value();
    std::forward<Change>(change)(changed);
    store(changed);
  }

  /// An ordinary copy of the struct.
  [[nodiscard]] S value() const { return *reinterpret_cast<const S*>(state_.load().host.data()); }

  /// The size of the packed image.
  [[nodiscard]] std::size_t size_bytes() const { return state_.load().bytes; }

  [[nodiscard]] detail::table_values snapshot() const { return state_.load(); }

 private:
  void store(const S& value) {
    state_.assign(measure(value), &value,
                  [](const detail::image_ref& target, std::size_t, const void* source) {
                    detail::packer{target.get()}.pack(static_cast<const S*>(source), 1);
                  });
  }

  static detail::table_values measure(const S& value) {
    detail::packer packer{nullptr};
    packer.pack(&value, 1);
    return packer.layout();
  }

  detail::word_lock writers_;
  detail::table_state state_;
};

}  // namespace constmem
