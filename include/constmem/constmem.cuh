#pragma once

// Everything for CUDA code that nvcc compiles.

// This makes cuda::std::span check its indices too, unless it has been included already.
#if defined(CONSTMEM_CHECKED) && !defined(CCCL_ENABLE_ASSERTIONS)
#define CCCL_ENABLE_ASSERTIONS
#endif

#include <constmem/cuda/bind.hpp>
#include <constmem/cuda/device/constant_span.cuh>
#include <constmem/cuda/from_device.hpp>
#include <constmem/cuda/globals.cuh>
#include <constmem/cuda/launch.cuh>
#include <constmem/cuda/lease.cuh>
#include <constmem/cuda/usage.hpp>
#include <constmem/placements.hpp>
#include <constmem/table.hpp>
