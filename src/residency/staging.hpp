#pragma once

#include <cstddef>
#include <list>

#include "residency/readers.hpp"

namespace constmem::detail {

/// Page-locked host memory that stream-ordered uploads are copied from. Only from such memory does
/// the driver promise not to wait for the stream. Blocks are filled in turn, and reused once every
/// upload from them has finished. Not safe under threads.
class staging {
 public:
  static constexpr std::size_t block_bytes = std::size_t{128} << 10;
  static constexpr std::size_t slab_bytes = 16 * block_bytes;

  struct block : readers {
    std::byte* start = nullptr;
    std::size_t used = 0;
  };

  /// A block with room for `bytes` more; null if a slab must be added first.
  block* find_room(std::size_t bytes);
  void add_slab(std::byte* start);

 private:
  std::list<block> blocks_;  // Least recently filled first. The last one is being filled.
};

}  // namespace constmem::detail
