find_package(constmem 0.2 REQUIRED COMPONENTS cuda)

foreach(name IN ITEMS first second)
  foreach(kind IN ITEMS separable resolved)
    add_library(${kind}_${name} STATIC ${name}.cu)
    target_link_libraries(${kind}_${name} PRIVATE constmem::cuda)
    set_target_properties(${kind}_${name} PROPERTIES CUDA_SEPARABLE_COMPILATION ON)
  endforeach()
  set_target_properties(resolved_${name} PROPERTIES CUDA_RESOLVE_DEVICE_SYMBOLS ON)
endforeach()

add_executable(on_large_symbol large_symbol.cu)
target_link_libraries(on_large_symbol PRIVATE constmem::cuda)
set_target_properties(on_large_symbol PROPERTIES CUDA_SEPARABLE_COMPILATION ON)

# Options that only nvcc takes, with no guard for the language.
add_executable(on_debug_baking ../../consumer/cuda.cu)
target_link_libraries(on_debug_baking PRIVATE constmem::cuda)
target_compile_options(on_debug_baking PRIVATE -G --expt-relaxed-constexpr --ptxas-options=-v)
set_target_properties(on_debug_baking PROPERTIES CUDA_ARCHITECTURES "80-real;90a")
constmem_enable_baking(on_debug_baking)
