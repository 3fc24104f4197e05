#pragma once

#include <constmem/detail/export.hpp>
#include <constmem/usage.hpp>

namespace constmem {

/// The state of constant memory on the calling thread's current CUDA device.
CONSTMEM_API usage_report usage();

}  // namespace constmem
