#pragma once

#include <atomic>
#include <memory>

namespace constmem::detail {

/// A value that is made at first use and never destroyed. Unlike a local static it holds no lock
/// meanwhile, so `make` may call the dynamic loader. Threads that race each make one, and one
/// stays.
template <class T>
class lazy {
 public:
  template <class Make>
  const T& get(Make make) {
    const T* known = value_.load(std::memory_order_acquire);
    if (known != nullptr) return *known;
    auto made = std::make_unique<const T>(make());
    return value_.compare_exchange_strong(known, made.get()) ? *made.release() : *known;
  }

 private:
  std::atomic<const T*> value_{nullptr};
};

}  // namespace constmem::detail
