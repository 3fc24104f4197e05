#pragma once

#include <constmem/detail/word_lock.hpp>

#include <array>
#include <memory>
#include <mutex>
#include <unordered_map>
#include <utility>

#include "cuda/modules/files.hpp"

namespace constmem::detail::cuda {

/// One or two addresses in the user's program.
using host_key = std::pair<const void*, const void*>;

/// What has been looked up about host addresses. A plugin's entries go when it is unloaded, since
/// the next one may take its addresses.
template <class Value>
class address_cache {
 public:
  [[nodiscard]] Value* find(const host_key& key) {
    const std::scoped_lock locked{lock_};
    const auto found = entries_.find(key);
    return found == entries_.end() ? nullptr : found->second.value.get();
  }

  /// Keeps an earlier value, if another thread was first.
  Value& insert(const host_key& key, std::shared_ptr<Value> value) {
    entry added{{binary_of(key.first), binary_of(key.second)}, std::move(value)};
    const std::scoped_lock locked{lock_};
    return *entries_.try_emplace(key, std::move(added)).first->second.value;
  }

  void forget(const void* binary) noexcept {
    // One at a time, so that each is destroyed with no lock held.
    while (take_one(binary)) {
    }
  }

 private:
  struct entry {
    host_key binaries;
    std::shared_ptr<Value> value;
  };
  struct hash {
    std::size_t operator()(const host_key& key) const {
      return std::hash<const void*>{}(key.first);
    }
  };

  std::shared_ptr<Value> take_one(const void* binary) noexcept {
    const std::scoped_lock locked{lock_};
    for (auto each = entries_.begin(); each != entries_.end(); ++each) {
      const host_key& binaries = each->second.binaries;
      if (binaries.first == binary || binaries.second == binary)
        return std::move(entries_.extract(each).mapped().value);
    }
    return nullptr;
  }

  word_lock lock_;
  std::unordered_map<host_key, entry, hash> entries_;
};

}  // namespace constmem::detail::cuda
