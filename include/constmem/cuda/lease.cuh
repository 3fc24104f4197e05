#pragma once

#include <constmem/cuda/detail/lease_state.hpp>
#include <constmem/cuda/detail/this_file.cuh>
#include <constmem/cuda/device/constant_span.cuh>

#include <type_traits>

namespace constmem {

/// Constant memory that holds a table's present values for one stream, until `release` or the end
/// of the lease, which may outlive the stream. One thread uses a lease at a time.
template <class T, bool IsRecord = false>
class lease {
 public:
  using view_type = std::conditional_t<IsRecord, constant_ref<T>, constant_span<T>>;

  /// Throws `capacity_error` if leases and graphs have left too little room.
  template <class Table, std::enable_if_t<std::is_same_v<detail::element_of<Table>, T> &&
                                              Table::info.source != detail::origin::opencl &&
                                              (Table::info.rank == 0) == IsRecord,
                                          int> = 0>
  explicit lease(const Table& table, stream_handle stream = nullptr)
      : state_{table.snapshot(), stream.get(), detail::is_checked} {
    static_assert(Table::info.places == 0 || detail::contains(Table::info.places, place::constant),
                  "constmem: a lease is always in place::constant");
  }

  /// A kernel argument for work on the lease's stream, valid in any module. Under graph capture,
  /// call it inside the capture: the graph then keeps the values for as long as it lives.
  [[nodiscard]] view_type view() const& {
    const detail::lease_state::location at = state_.view();
#ifdef CONSTMEM_CHECKED
    return view_type{{at.offset, at.size, at.word, at.serial}};
#else
    return view_type{{at.offset, at.size}};
#endif
  }
  view_type view() const&& = delete;  // The lease would end before the kernel was launched.

  /// Ends the lease while its stream still exists. Work that is already queued keeps its values.
  /// Unlike the destructor it can fence the stream, so the host never has to wait for this room.
  void release() noexcept { state_.release(); }

 private:
  detail::lease_state state_;
};

template <class Table, class... Stream, detail::if_table<Table> = 0>
lease(const Table&, Stream...)
    -> lease<detail::element_of<Table>, detail::info_of<Table>.rank == 0>;

}  // namespace constmem
