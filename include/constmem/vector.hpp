#pragma once

#include <constmem/detail/packed_array.hpp>

#ifdef __CUDACC_RTC__

namespace constmem {

/// Run-time-compiled code only reads.
template <class T>
class vector : public detail::packed_array<T> {};

}  // namespace constmem

#else

#include <constmem/detail/packer.hpp>
#include <constmem/detail/ranges.hpp>
#include <constmem/error.hpp>

#include <cstddef>
#include <initializer_list>
#include <new>
#include <type_traits>
#include <utility>

namespace constmem {

/// An array inside a `record`. On the host it builds and copies like `std::vector`; kernels read
/// it through a const reference.
template <class T>
class vector : public detail::packed_array<T> {
  using base = detail::packed_array<T>;

 public:
  using device_copyable = vector;
  using iterator = T*;

  vector() = default;
  explicit vector(std::size_t count) : vector{} { resize(count); }
  vector(std::size_t count, const T& value) : vector{} { resize(count, value); }
  vector(std::initializer_list<T> values) : vector(values.begin(), values.end()) {}

  template <class Iterator, class End, detail::if_iterator<Iterator> = 0>
  vector(Iterator first, End last) : vector{} {
    if constexpr (std::is_same_v<End, Iterator> &&
                  detail::is_valid<detail::has_distance, Iterator>) {
      reserve(static_cast<std::size_t>(last - first));
    }
    for (; first != last; ++first) emplace_back(*first);
  }

  /// From `std::vector<T>` and other ranges of `T`.
  template <class Range, std::enable_if_t<!std::is_base_of_v<base, Range>, int> = 0,
            detail::if_range_of<const Range, T> = 0>
  vector(const Range& values)
      : vector(detail::range_access::first(values), detail::range_access::last(values)) {}

  CONSTMEM_HOST_DEVICE vector(const vector& other) : base{other} {
#ifndef __CUDA_ARCH__
    if (detail::packer* packer = detail::packer::active(); packer == nullptr) {
      *this = vector(other.begin(), other.end());
    } else {
      packer->note_header(this);
      if (other.empty()) return;
      this->point_at(packer->pack(other.data(), other.size()));
      this->size_ = other.size_;
    }
#endif
  }

  vector(vector&& other) noexcept : vector{} { swap(other); }

  vector& operator=(const vector& other) {
    vector(other).swap(*this);
    return *this;
  }

  vector& operator=(vector&& other) noexcept {
    vector(std::move(other)).swap(*this);
    return *this;
  }

  CONSTMEM_HOST_DEVICE ~vector() {
#ifndef __CUDA_ARCH__
    if (this->capacity_ == 0) return;
    clear();
    ::operator delete(data(), alignment());
#endif
  }

  using base::back;
  using base::begin;
  using base::data;
  using base::end;
  using base::front;
  using base::operator[];

  T* data() noexcept { return const_cast<T*>(base::data()); }
  T* begin() noexcept { return data(); }
  T* end() noexcept { return data() + this->size_; }
  T& front() { return *begin(); }
  T& back() { return *(end() - 1); }
  T& operator[](std::size_t index) { return data()[index]; }
  T& at(std::size_t index) { return const_cast<T&>(std::as_const(*this).at(index)); }

  [[nodiscard]] const T& at(std::size_t index) const {
    if (index >= this->size_) throw error{"constmem::vector::at: the index is out of range"};
    return data()[index];
  }

  [[nodiscard]] std::size_t capacity() const noexcept { return this->capacity_; }

  void reserve(std::size_t count) {
    if (count <= this->capacity_) return;
    detail::check_array_size(count, sizeof(T));
    vector larger;
    larger.point_at(static_cast<T*>(::operator new(count * sizeof(T), alignment())));
    larger.capacity_ = static_cast<unsigned>(count);
    for (T& element : *this) larger.construct_back(std::move(element));
    swap(larger);
  }

  template <class... Arguments>
  T& emplace_back(Arguments&&... arguments) {
    if (this->size_ < this->capacity_) return construct_back(std::forward<Arguments>(arguments)...);
    T value(std::forward<Arguments>(arguments)...);  // The arguments may lie in the old storage.
    grow_to(this->size() + 1);
    return construct_back(std::move(value));
  }

  void push_back(const T& value) { emplace_back(value); }
  void push_back(T&& value) { emplace_back(std::move(value)); }
  void pop_back() noexcept { data()[--this->size_].~T(); }
  void clear() noexcept { truncate(0); }

  void resize(std::size_t count) {
    truncate(count);
    grow_to(count);
    while (this->size_ < count) construct_back();
  }

  void resize(std::size_t count, const T& given) {
    // NOLINTNEXTLINE(performance-unnecessary-copy-initialization): it may lie in here.
    const T value = given;
    truncate(count);
    grow_to(count);
    while (this->size_ < count) construct_back(value);
  }

  void assign(std::size_t count, const T& value) { *this = vector(count, value); }

  template <class Iterator, detail::if_iterator<Iterator> = 0>
  void assign(Iterator first, Iterator last) {
    *this = vector(first, last);
  }

  T* insert(const T* position, T value) { return splice(position, vector{std::move(value)}); }

  template <class Iterator, detail::if_iterator<Iterator> = 0>
  T* insert(const T* position, Iterator first, Iterator last) {
    return splice(position, vector(first, last));
  }

  T* erase(const T* position) { return erase(position, position + 1); }

  T* erase(const T* first, const T* last) {
    T* const gap = begin() + (first - begin());
    if (first == last) return gap;
    T* kept = gap;
    for (T* next = gap + (last - first); next != end(); ++next) *kept++ = std::move(*next);
    truncate(static_cast<std::size_t>(kept - begin()));
    return gap;
  }

  void swap(vector& other) noexcept {
    const T* mine = this->capacity_ == 0 ? nullptr : data();
    this->point_at(other.capacity_ == 0 ? nullptr : other.data());
    other.point_at(mine);
    std::swap(this->size_, other.size_);
    std::swap(this->capacity_, other.capacity_);
  }

  friend bool operator==(const vector& left, const vector& right) {
    if (left.size() != right.size()) return false;
    for (std::size_t i = 0; i < left.size(); ++i) {
      if (!(left[i] == right[i])) return false;
    }
    return true;
  }
  friend bool operator!=(const vector& left, const vector& right) { return !(left == right); }

 private:
  static constexpr std::align_val_t alignment() {
    return std::align_val_t{alignof(T) > detail::unit_bytes ? alignof(T) : detail::unit_bytes};
  }

  template <class... Arguments>
  T& construct_back(Arguments&&... arguments) {
    T* element = ::new (end()) T(std::forward<Arguments>(arguments)...);
    ++this->size_;
    return *element;
  }

  void grow_to(std::size_t count) {
    if (count <= this->capacity_) return;
    const std::size_t doubled = 2 * capacity();
    const bool may_double = doubled <= max_elements && doubled * sizeof(T) <= max_image_bytes;
    reserve(may_double && doubled > count ? doubled : count);
  }

  void truncate(std::size_t count) noexcept {
    while (this->size_ > count) pop_back();
  }

  T* splice(const T* position, vector added) {
    const std::ptrdiff_t index = position - begin();
    grow_to(this->size() + added.size());
    for (T* tail = begin() + index; tail != end(); ++tail) added.push_back(std::move(*tail));
    truncate(static_cast<std::size_t>(index));
    for (T& element : added) construct_back(std::move(element));
    return begin() + index;
  }
};

}  // namespace constmem

#endif
