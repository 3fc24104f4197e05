#pragma once

#include <constmem/detail/word_lock.hpp>

#include <memory>
#include <mutex>
#include <unordered_map>

#include "cuda/modules/files.hpp"

namespace constmem::detail::cuda {

/// What has been looked up about host addresses. A plugin's entries go when it is unloaded, since
/// the next one may take its addresses.
template <class Value>
class address_cache {
 public:
  [[nodiscard]] Value* find(const void* key) {
    const std::scoped_lock locked{lock_};
    const auto found = entries_.find(key);
    return found == entries_.end() ? nullptr : found->second.value.get();
  }

  /// Keeps an earlier value, if another thread was first.
  Value& insert(const void* key, std::unique_ptr<Value> value) {
    entry added{binary_of(key), std::move(value)};
    const std::scoped_lock locked{lock_};
    return *entries_.try_emplace(key, std::move(added)).first->second.value;
  }

  void forget(const void* binary) noexcept {
    const std::scoped_lock locked{lock_};
    std::erase_if(entries_, [&](const auto& each) { return each.second.binary == binary; });
  }

 private:
  struct entry {
    const void* binary;
    std::unique_ptr<Value> value;
  };

  word_lock lock_;
  std::unordered_map<const void*, entry> entries_;
};

}  // namespace constmem::detail::cuda
