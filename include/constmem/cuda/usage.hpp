#pragma once

#include <constmem/usage.hpp>

namespace constmem {

/// The state of constant memory on the calling thread's current CUDA device.
usage_report usage();

}  // namespace constmem
