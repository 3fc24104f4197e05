#pragma once

#include <constmem/detail/export.hpp>

namespace constmem::detail {

/// Called when a driver is first used. A fork before that harms nothing.
CONSTMEM_API void watch_for_fork() noexcept;

/// True in the child of a later `fork`, where the driver is unusable and a lock may have no owner.
CONSTMEM_API bool is_forked_child() noexcept;

}  // namespace constmem::detail
