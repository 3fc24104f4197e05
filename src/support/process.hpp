#pragma once

namespace constmem::detail {

/// Called when a driver is first used. A fork before that harms nothing.
void watch_for_fork() noexcept;

/// True in the child of a later `fork`, where the driver is unusable and a lock may have no owner.
bool is_forked_child() noexcept;

}  // namespace constmem::detail
