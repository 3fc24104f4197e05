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

struct global {
  std::vector<const void*> copies;  // One for each file.
  std::map<context*, storage> values;
  bool has_stale_copy = false;  // A file registered before its module could be written.

  void forget_lost_contexts() {
    std::erase_if(values, [](const auto& entry) { return !entry.first->device.is_alive(); });
  }
};

struct global_list {
  std::mutex lock;
  std::map<std::string, global> by_name;
  std::map<const void*, global*> by_copy;
};

global_list& globals() {
  static global_list& once = *new global_list;
  return once;
}

void write_copy(context& owner, const void* copy, const storage& values) {
  const global_location location = values.location();
  try {
    owner.device.upload(device::now, cuda::find_symbol(copy),
                        std::as_bytes(std::span{&location, 1}));
  } catch (const error& failure) {
    // No kernel of a file for another GPU can run.
    if (failure.status() != cudaErrorNoKernelImageForDevice) throw;
  }
}

void publish(context& owner, const global& variable, const storage& values) {
  for (const void* copy : variable.copies) write_copy(owner, copy, values);
}

/// One global on the current device, locked.
class access {
 public:
  explicit access(const void* copy)
      : owner{context::current()},
        locked_{globals().lock},
        variable_{find(copy)},
        values{variable_.values[&owner]} {
    if (!variable_.has_stale_copy) return;
    variable_.forget_lost_contexts();
    for (const auto& [each, stored] : variable_.values) {
      const context::scope entered{*each};
      publish(*each, variable_, stored);
    }
    variable_.has_stale_copy = false;
  }

  /// Moves the global to new memory, which `fill` writes. If anything fails, it stays as it was.
  template <class Fill>
  void replace(std::size_t count, std::size_t element_bytes, Fill fill) {
    storage fresh{0, count * element_bytes, count};
    if (fresh.bytes > 0) fresh.start = owner.device.allocate(fresh.bytes);
    if (fresh.bytes > 0 && fresh.start == 0) {
      throw error{fmt::format("out of device memory for a global of {} bytes", fresh.bytes),
                  CUDA_ERROR_OUT_OF_MEMORY};
    }
    try {
      owner.device.wait_for_all();  // Any stream may be using a global.
      if (fresh.bytes > 0) fill(fresh.start);
      variable_.has_stale_copy = true;
      publish(owner, variable_, fresh);
      owner.device.wait_for_all();  // Another thread may have launched one meanwhile.
      variable_.has_stale_copy = false;
    } catch (...) {
      // If this fails too, some copy still names the new memory, which then stays allocated.
      if (variable_.has_stale_copy) publish(owner, variable_, values);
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

  std::scoped_lock<std::mutex> locked_;
  global& variable_;

 public:
  storage& values;
};

}  // namespace

// NOLINTNEXTLINE(bugprone-exception-escape): with no memory at start-up, nothing could run.
global_registration::global_registration(const char* name, const void* symbol) noexcept
    : symbol_{symbol} {
  // In an unnamed namespace, the same name is another variable in each file.
  std::string key = name;
  if (key.find("_GLOBAL__N") != std::string::npos) key += fmt::format("@{}", symbol);
  const std::scoped_lock locked{globals().lock};
  global& variable = globals().by_name[key];
  variable.copies.push_back(symbol);
  globals().by_copy[symbol] = &variable;
  variable.forget_lost_contexts();
  for (const auto& [owner, values] : variable.values) {
    try {
      const context::scope entered{*owner};
      write_copy(*owner, symbol, values);
    } catch (const error&) {
      variable.has_stale_copy = true;
    }
  }
}

global_registration::~global_registration() {
  if (is_forked_child() || cuda::is_main_program(cuda::binary_of(symbol_))) return;
  const std::scoped_lock locked{globals().lock};
  if (const auto entry = globals().by_copy.extract(symbol_)) {
    std::erase(entry.mapped()->copies, symbol_);
  }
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
    if (kept < bytes) current.owner.device.clear(target + kept, bytes - kept);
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
