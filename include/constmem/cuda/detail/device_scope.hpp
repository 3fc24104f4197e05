#pragma once

#include <constmem/detail/export.hpp>

namespace constmem::detail {

/// For callers that know a device and not a context. While it lives, the thread has a context on
/// that device: its own if it has one, or else the primary one.
class CONSTMEM_API device_scope {
 public:
  /// With a negative `device`, any context will do, and the fallback is device 0.
  explicit device_scope(int device);
  device_scope(const device_scope&) = delete;
  device_scope& operator=(const device_scope&) = delete;
  ~device_scope();

  [[nodiscard]] int device() const { return device_; }
  /// The device whose memory this is. Throws if it is no device's.
  static int device_of(unsigned long long address);

 private:
  int device_ = 0;
  bool has_pushed_ = false;
};

}  // namespace constmem::detail
