#pragma once

#include <constmem/vector.hpp>

#ifndef __CUDACC_RTC__
#include <string>
#include <string_view>
#endif

namespace constmem {

/// Text inside a `record`, with a terminating zero.
class string {
 public:
  using device_copyable = string;
  using value_type = char;
  using size_type = vector<char>::size_type;
  using const_iterator = const char*;

  // With no characters, the data is the vector's own header, which is all zeros.
  [[nodiscard]] CONSTMEM_HOST_DEVICE const char* c_str() const noexcept { return text_.data(); }
  [[nodiscard]] CONSTMEM_HOST_DEVICE const char* data() const noexcept { return c_str(); }
  [[nodiscard]] CONSTMEM_HOST_DEVICE const char* begin() const noexcept { return c_str(); }
  [[nodiscard]] CONSTMEM_HOST_DEVICE const char* end() const noexcept { return c_str() + size(); }
  [[nodiscard]] CONSTMEM_HOST_DEVICE bool empty() const noexcept { return size() == 0; }
  [[nodiscard]] CONSTMEM_HOST_DEVICE size_type size() const noexcept {
    return text_.empty() ? 0 : text_.size() - 1;
  }

  CONSTMEM_HOST_DEVICE const char& operator[](size_type index) const {
    detail::expect(index <= size(), "index out of bounds in a constmem::string");
    return c_str()[index];
  }

#ifndef __CUDACC_RTC__
  string() = default;
  string(std::string_view text) { append(text); }
  string(const char* text) : string{std::string_view{text}} {}
  string(const std::string& text) : string{std::string_view{text}} {}

  operator std::string_view() const noexcept { return {c_str(), size()}; }
  char& operator[](size_type index) { return text_[index]; }

  string& append(std::string_view text) {
    if (text.empty()) return *this;
    if (text_.empty()) text_.push_back('\0');
    text_.insert(text_.end() - 1, text.begin(), text.end());
    return *this;
  }

  string& operator+=(std::string_view text) { return append(text); }
  void push_back(char character) { append({&character, 1}); }
  void clear() noexcept { text_ = {}; }

  friend bool operator==(const string& left, const string& right) noexcept {
    return std::string_view{left} == std::string_view{right};
  }
  template <class Text, std::enable_if_t<std::is_convertible_v<const Text&, std::string_view> &&
                                             !std::is_same_v<Text, string>,
                                         int> = 0>
  friend bool operator==(const string& left, const Text& right) noexcept {
    return std::string_view{left}.compare(right) == 0;
  }
  friend bool operator!=(const string& left, std::string_view right) noexcept {
    return !(left == right);
  }
  template <class Text, std::enable_if_t<!std::is_same_v<Text, string> &&
                                             std::is_convertible_v<const Text&, std::string_view>,
                                         int> = 0>
  friend bool operator==(const Text& left, const string& right) noexcept {
    return std::string_view{right}.compare(left) == 0;
  }
#endif

 private:
  vector<char> text_;
};

}  // namespace constmem
