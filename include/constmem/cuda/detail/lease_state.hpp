#pragma once

#include <constmem/cuda/config.hpp>
#include <constmem/detail/table_values.hpp>

namespace constmem::detail {

/// A CUDA lease with no element type.
class CONSTMEM_API lease_state {
 public:
  struct location {
    unsigned offset;  // In units.
    int size;
    const unsigned long long* word;  // For checked builds; see `arena_handle`.
    unsigned long long serial;
  };

  lease_state(table_values values, cudaStream_t stream, bool checked);
  lease_state(lease_state&& other) noexcept;
  lease_state& operator=(lease_state&& other) noexcept;
  ~lease_state() { end(false); }

  [[nodiscard]] location view() const;
  void release() noexcept { end(true); }

 private:
  void end(bool stream_is_alive) noexcept;

  struct held;
  held* held_;
};

}  // namespace constmem::detail
