#include <constmem/cuda/detail/global_variable.hpp>
#include <constmem/error.hpp>

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <mutex>
#include <string>

#include "cuda/modules/context.hpp"
#include "support/process.hpp"

namespace constmem::detail {
namespace {

using cuda::context;

struct storage {
  address start = 0;
  std::size_t bytes = 0;
  std::size_t count = 0;

  [[nodiscard]] global_location location() const { return {start / unit_bytes, count}; }
};

/// One global in one context.
struct instance {
  storage values;
  /// The device address of each file's copy, by its serial; 0 in a file for another GPU.
  std::map<std::uint64_t, address> copies;
};

struct global {
  std::map<std::uint64_t, const void*> copies;  // One for each file, by a serial.
  std::map<context*, instance> instances;
};

// Files register under the dynamic loader's lock, so this one is never held while that is taken.
struct global_list {
  std::mutex lock;
  std::map<std::string, global> by_name;
  std::map<const void*, global*> by_copy;
  std::uint64_t last_serial = 0;
};

global_list& globals() {
  static global_list& once = *new global_list;
  return once;
}

address device_address_of(const void* copy) {
  try {
    return cuda::find_symbol(copy);
  } catch (const error& failure) {
    // No kernel of a file for another GPU can run.
    if (failure.status() != cudaErrorNoKernelImageForDevice) throw;
    return 0;
  }
}

/// One global on the current device, locked, with every file's copy up to date.
class access {
 public:
  explicit access(const void* copy)
      : owner{context::current()},
        locked_{globals().lock},
        variable_{find(copy)},
        instance_{variable_.instances[&owner]},
        values{instance_.values} {
    while (add_a_copy()) {
    }
  }

  /// Moves the global to new memory, which `fill` writes. If anything fails, it stays as it was.
  template <class Fill>
  void replace(std::size_t count, std::size_t element_bytes, Fill fill) {
    storage fresh{0, count * element_bytes, count};
    if (fresh.bytes > 0) fresh.start = owner.device.allocate_in_context(fresh.bytes);
    if (fresh.bytes > 0 && fresh.start == 0) {
      throw error{fmt::format("out of device memory for a global of {} bytes", fresh.bytes),
                  CUDA_ERROR_OUT_OF_MEMORY};
    }
    try {
      owner.device.wait_for_all();  // Any stream may be using a global.
      if (fresh.bytes > 0) fill(fresh.start);
      publish(fresh);
      owner.device.wait_for_all();  // Another thread may have launched one meanwhile.
    } catch (...) {
      // If this fails too, some copy still names the new memory, which then stays allocated.
      publish(values);
      if (fresh.start != 0) owner.device.free(fresh.start);
      throw;
    }
    if (values.start != 0) owner.device.free(values.start);
    values = fresh;
  }

  context& owner;

 private:
  static global& find(const void* copy) {
    const auto found = globals().by_copy.find(copy);
    if (found == globals().by_copy.end())
      throw error{"a global was used before its declaration ran"};
    return *found->second;
  }

  void write(address copy, const storage& held) {
    const global_location location = held.location();
    if (copy != 0) owner.device.upload(device::now, copy, std::as_bytes(std::span{&location, 1}));
  }

  void publish(const storage& held) {
    for (const auto& [serial, copy] : instance_.copies) write(copy, held);
  }

  /// Finds and writes one copy that this context has not seen. False if there is none.
  bool add_a_copy() {
    const auto unseen = std::ranges::find_if(
        variable_.copies, [&](const auto& each) { return !instance_.copies.contains(each.first); });
    if (unseen == variable_.copies.end()) return false;
    const auto [serial, copy] = *unseen;
    locked_.unlock();
    address found = 0;
    std::exception_ptr failure;
    try {
      found = device_address_of(copy);
    } catch (const error&) {
      failure = std::current_exception();
    }
    locked_.lock();
    if (!variable_.copies.contains(serial)) return true;  // Its file was unloaded meanwhile.
    if (failure) std::rethrow_exception(failure);
    write(found, values);
    instance_.copies.emplace(serial, found);
    return true;
  }

  std::unique_lock<std::mutex> locked_;
  global& variable_;
  instance& instance_;

 public:
  storage& values;
};

}  // namespace

// NOLINTNEXTLINE(bugprone-exception-escape): with no memory at start-up, nothing could run.
global_registration::global_registration(const char* name, const void* symbol) noexcept
    : symbol_{symbol} {
  // In an unnamed namespace, the same name is another variable in each file.
  std::string key = name;
  if (key.contains("_GLOBAL__N")) key += fmt::format("@{}", symbol);
  std::unique_lock locked{globals().lock};
  global& variable = globals().by_name[key];
  variable.copies.emplace(++globals().last_serial, symbol);
  globals().by_copy[symbol] = &variable;
  std::vector<context*> users;
  for (const auto& [owner, used] : variable.instances) users.push_back(owner);
  locked.unlock();
  if (is_forked_child()) return;
  for (context* owner : users) {
    try {
      const context::scope entered{*owner};
      const access written{symbol};
    } catch (const error&) {  // NOLINT(bugprone-empty-catch): the next access tries again.
    }
  }
}

global_registration::~global_registration() {
  if (is_forked_child() || cuda::is_main_program(cuda::binary_of(symbol_))) return;
  const std::scoped_lock locked{globals().lock};
  const auto entry = globals().by_copy.extract(symbol_);
  if (!entry) return;
  global& variable = *entry.mapped();
  const auto own = std::ranges::find_if(variable.copies,
                                        [&](const auto& each) { return each.second == symbol_; });
  for (auto& [owner, used] : variable.instances) used.copies.erase(own->first);
  variable.copies.erase(own);
}

global_location locate_global(const void* symbol) { return access{symbol}.values.location(); }

void resize_global(const void* symbol, std::size_t count, std::size_t element_bytes) {
  if (count > ~std::size_t{0} / 2 / element_bytes) {
    throw error{fmt::format("out of device memory for a global of {} elements", count)};
  }
  access current{symbol};
  if (count == current.values.count) return;
  current.replace(count, element_bytes, [&](address target) {
    const std::size_t bytes = count * element_bytes;
    const std::size_t kept = std::min(bytes, current.values.bytes);
    if (kept > 0) current.owner.device.copy(device::now, target, current.values.start, kept);
    if (kept < bytes) current.owner.device.clear(device::now, target + kept, bytes - kept);
  });
}

void assign_global(const void* symbol, const void* values, std::size_t count,
                   std::size_t element_bytes) {
  access current{symbol};
  const std::span bytes{static_cast<const std::byte*>(values), count * element_bytes};
  const auto upload = [&](address target) {
    current.owner.device.upload(device::now, target, bytes);
  };
  if (bytes.empty() || bytes.size() != current.values.bytes) {
    return current.replace(count, element_bytes, upload);
  }
  current.owner.device.wait_for_all();
  upload(current.values.start);
}

void read_global(const void* symbol, void* (*make_room)(void*, std::size_t), void* context) {
  const access current{symbol};
  if (current.values.count == 0) return;
  auto* target = static_cast<std::byte*>(make_room(context, current.values.count));
  current.owner.device.wait_for_all();
  current.owner.device.download({target, current.values.bytes}, current.values.start);
}

}  // namespace constmem::detail
