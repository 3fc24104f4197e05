#pragma once

#include <constmem/detail/word_lock.hpp>

#include <cstddef>
#include <list>
#include <memory>
#include <mutex>
#include <unordered_map>

#include "support/digest.hpp"

namespace constmem::detail {

/// Loaded code, by key. Threads that want the same value make it once; different values are made in
/// parallel. Past the cap, the least recently used that nothing holds are destroyed.
template <class Value>
class memory_cache {
 public:
  explicit memory_cache(std::size_t cap) : cap_{cap} {}

  /// `make()` returns a `std::unique_ptr<Value>`.
  template <class Make>
  std::shared_ptr<Value> get(const digest& key, Make make) {
    std::unique_lock locked{lock_};
    const std::shared_ptr<slot> wanted = touch(key);
    if (!wanted->value) {
      locked.unlock();
      std::list<keyed_slot> evicted;  // Destroyed outside the cache's lock: unloading is slow.
      const std::scoped_lock maker{wanted->making};
      try {
        std::unique_ptr<Value> made = wanted->value ? nullptr : make();
        const std::scoped_lock again{lock_};
        if (made) wanted->value = std::move(made);
        trim(evicted);
      } catch (...) {
        const std::scoped_lock again{lock_};
        if (!wanted->value && wanted.use_count() == 2) erase(key, evicted);
        throw;
      }
    }
    return {wanted, wanted->value.get()};
  }

  [[nodiscard]] std::size_t size() {
    const std::scoped_lock locked{lock_};
    return index_.size();
  }

 private:
  struct slot {
    std::mutex making;
    std::unique_ptr<Value> value;  // Written under both locks, so either is enough to read it.
  };
  struct keyed_slot {
    digest key;
    std::shared_ptr<slot> held;
  };

  std::shared_ptr<slot> touch(const digest& key) {
    auto found = index_.find(key);
    if (found == index_.end()) {
      std::list<keyed_slot> added{{key, std::make_shared<slot>()}};
      found = index_.emplace(key, added.begin()).first;
      oldest_first_.splice(oldest_first_.end(), added);
    }
    oldest_first_.splice(oldest_first_.end(), oldest_first_, found->second);
    return found->second->held;
  }

  void erase(digest key, std::list<keyed_slot>& evicted) {
    evicted.splice(evicted.end(), oldest_first_, index_.extract(key).mapped());
  }

  void trim(std::list<keyed_slot>& evicted) {
    for (auto next = oldest_first_.begin(); index_.size() > cap_ && next != oldest_first_.end();) {
      const keyed_slot& each = *next++;
      if (each.held.use_count() == 1) erase(each.key, evicted);
    }
  }

  std::size_t cap_;
  word_lock lock_;
  std::list<keyed_slot> oldest_first_;
  std::unordered_map<digest, typename std::list<keyed_slot>::iterator, digest::hash> index_;
};

}  // namespace constmem::detail
