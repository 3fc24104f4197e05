#pragma once

// The `.cu` files of the process, and the look-ups that only their CUDA runtimes can answer.

#include <constmem/cuda/detail/source_file.hpp>

#include <cstdint>
#include <functional>
#include <optional>

#include "cuda/driver/driver.hpp"
#include "residency/ranges/range_allocator.hpp"

namespace constmem::detail::cuda {

/// The load address of the program or library that holds `pointer`.
const void* binary_of(const void* pointer);
bool is_main_program(const void* binary);

void add_file(const source_file& file);
void remove_file(const source_file& file) noexcept;

/// Grows with each file that is added or removed.
std::uint64_t file_generation();

/// Visits files until `visit` returns true, those of `preferred` first. Returns whether one did.
/// It calls the dynamic loader, so the caller must hold no lock.
bool visit_files(const void* preferred, const std::function<bool(const source_file&)>& visit);

/// Makes the thread's runtime device current. False if the process has no `.cu` file.
bool use_runtime_device();

/// In the current context. They throw if no runtime knows the address.
CUfunction find_function(const void* stub);
address find_symbol(const void* symbol);

}  // namespace constmem::detail::cuda
