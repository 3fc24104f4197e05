#pragma once

#include <constmem/detail/export.hpp>

#include <cstddef>
#include <stdexcept>
#include <string>

namespace constmem {

/// Base of every exception that the library throws.
class CONSTMEM_API error : public std::runtime_error {
 public:
  explicit error(const std::string& message, int status = 0);

  /// The `CUresult`, `cudaError_t` or `cl_int` behind this error; 0 if the library found it.
  [[nodiscard]] int status() const noexcept { return status_; }

 private:
  int status_;
};

/// A table does not fit the place that it is fixed to.
class CONSTMEM_API capacity_error : public error {
 public:
  capacity_error(const std::string& where, std::size_t requested, std::size_t available);

  [[nodiscard]] std::size_t requested() const noexcept { return requested_; }
  [[nodiscard]] std::size_t available() const noexcept { return available_; }

 private:
  std::size_t requested_;
  std::size_t available_;
};

/// Source did not compile or link. `what()` ends with the compiler's log.
class CONSTMEM_API build_error : public error {
 public:
  using error::error;
};

}  // namespace constmem
