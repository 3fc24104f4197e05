#pragma once

// Variables of run-time size that device code reaches by name, from any file and without -rdc.
// They are ordinary shared variables, one for each device, and changing one waits for the device.

#include <constmem/cuda/detail/global_variable.hpp>
#include <constmem/cuda/detail/this_file.cuh>
#include <constmem/table.hpp>

#include <cstddef>
#include <initializer_list>
#include <typeinfo>
#include <vector>

namespace constmem {

/// The type behind `CONSTMEM_GLOBAL_ARRAY`. It starts empty.
template <class T>
class global_array {
  static_assert(detail::check_device_copyable<T>() && detail::is_flat<T>);

 public:
  global_array() = default;
  global_array(const global_array&) = delete;
  global_array& operator=(const global_array&) = delete;

  /// On the host too: a device pointer, valid until the size changes.
  [[nodiscard]] __host__ __device__ T* data() const {
#ifdef __CUDA_ARCH__
    return static_cast<T*>(__cvta_global_to_generic(location_.units * detail::unit_bytes));
#else
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    return reinterpret_cast<T*>(detail::locate_global(this).units * detail::unit_bytes);
#endif
  }

  [[nodiscard]] __host__ __device__ std::size_t size() const {
#ifdef __CUDA_ARCH__
    return location_.count;
#else
    return detail::locate_global(this).count;
#endif
  }

  [[nodiscard]] __device__ T* begin() const { return data(); }
  [[nodiscard]] __device__ T* end() const { return data() + size(); }

  __device__ T& operator[](std::size_t index) const {
    detail::expect(index < size(), "index out of bounds in a global array");
    return data()[index];
  }

  /// Keeps the elements that fit, as earlier kernels leave them, and fills the rest with zeros.
  void resize(std::size_t count) const { detail::resize_global(this, count, sizeof(T)); }

  template <class Range = std::initializer_list<T>, detail::if_range_of<Range, T> = 0>
  void assign(Range&& values) const {
    detail::with_contiguous<T>(values, [&](const void* data, std::size_t count) {
      detail::assign_global(this, data, count, sizeof(T));
    });
  }

  /// The elements, after all earlier kernels.
  [[nodiscard]] std::vector<T> to_host() const {
    // `std::vector<bool>` has no bytes to copy into.
    using stored = std::conditional_t<std::is_same_v<T, bool>, unsigned char, T>;
    std::vector<stored> values;
    const auto make_room = [](void* context, std::size_t count) -> void* {
      auto& target = *static_cast<std::vector<stored>*>(context);
      target.resize(count);
      return target.data();
    };
    detail::read_global(this, make_room, &values);
    if constexpr (std::is_same_v<T, bool>) {
      return {values.begin(), values.end()};
    } else {
      return values;
    }
  }

 private:
  detail::global_location location_;
};

/// The type behind `CONSTMEM_GLOBAL_RECORD`. Assign it before a kernel reads it.
template <class S>
class global_record {
 public:
  global_record() = default;
  global_record(const global_record&) = delete;
  global_record& operator=(const global_record&) = delete;

  __device__ const S* operator->() const {
    detail::expect(location_.count != 0, "a global record was read before it was assigned");
    return static_cast<const S*>(__cvta_global_to_generic(location_.units * detail::unit_bytes));
  }
  __device__ const S& operator*() const { return *operator->(); }

  void assign(const S& value) const { assign(record<S>{value}); }

  void assign(const record<S>& packed) const {
    const detail::table_values values = packed.snapshot();
    detail::assign_global(this, values.host.data(), 1, values.bytes);
  }

 private:
  detail::global_location location_;
};

}  // namespace constmem

// Each file gets a copy that says where the values are. The tag's mangled name joins the copies.
#define CONSTMEM_DETAIL_GLOBAL(kind, type, variable)                                        \
  struct constmem_tag_##variable;                                                           \
  static __constant__ ::constmem::kind<type> variable;                                      \
  static const ::constmem::detail::global_registration constmem_register_##variable {       \
    typeid(void (*)(constmem_tag_##variable*, ::constmem::kind<type>*)).name(), &(variable) \
  }

/// Declares a writable device array of run-time size. Use it at namespace scope, in a header too.
#define CONSTMEM_GLOBAL_ARRAY(T, name) CONSTMEM_DETAIL_GLOBAL(global_array, T, name)

/// Declares a read-only record of any size in the same way.
#define CONSTMEM_GLOBAL_RECORD(S, name) CONSTMEM_DETAIL_GLOBAL(global_record, S, name)
