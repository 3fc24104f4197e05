find_package(CUDAToolkit 12.4 REQUIRED)

# NVRTC gets the device headers from the library itself, so that the installed tree can move.
set(embedded "")
foreach(header IN ITEMS
    cuda/device/arena.cuh cuda/device/arena_bytes.hpp cuda/device/constant_span.cuh cuda/device/entry.cuh
    cuda/device/fixed_places.cuh cuda/device/light_span.cuh
    cuda/device/linked_places.cuh cuda/device/opening.cuh
    cuda/device/signature.cuh cuda/device/table_descriptor.hpp
    detail/host_device.hpp detail/packed_array.hpp detail/type_summary.hpp
    device_ptr.hpp place.hpp string.hpp vector.hpp)
  set(path ${PROJECT_SOURCE_DIR}/include/constmem/${header})
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${path})
  file(READ ${path} text)
  string(APPEND embedded "      {\"constmem/${header}\", R\"header(${text})header\"},\n")
endforeach()
configure_file(cuda/compile/embedded_headers.cpp.in embedded_headers.cpp @ONLY)

constmem_add_objects(cuda
  cuda/driver/device_scope.cpp cuda/driver/driver.cpp cuda/driver/gpu.cpp cuda/driver/gpu_graphs.cpp cuda/driver/gpu_memory.cpp
  cuda/driver/gpu_capture.cpp cuda/driver/shared_library.cpp cuda/driver/trial_timer.cpp
  cuda/modules/context.cpp cuda/modules/files.cpp cuda/modules/globals.cpp
  cuda/modules/kernel_files.cpp cuda/modules/loaded_module.cpp cuda/modules/program_variables.cpp
  cuda/modules/registration.cpp
  cuda/compile/hooks.cpp cuda/compile/jit_source.cpp cuda/compile/link_job.cpp
  cuda/compile/lto_source.cpp cuda/compile/machine_code.cpp cuda/compile/nvrtc_flags.cpp
  cuda/compile/signature.cpp cuda/compile/toolkit.cpp cuda/compile/toolkit_search.cpp
  cuda/ptx/calls.cpp cuda/ptx/flow.cpp cuda/ptx/folding.cpp cuda/ptx/module.cpp cuda/ptx/variables.cpp
  cuda/launch/compiled_kernel.cpp cuda/launch/jit.cpp cuda/launch/kernel.cpp
  cuda/launch/launch.cpp cuda/launch/lease.cpp cuda/launch/parameters.cpp
  ${CMAKE_CURRENT_BINARY_DIR}/embedded_headers.cpp)
target_link_libraries(constmem_cuda_objects PUBLIC CUDA::toolkit)
constmem_add_library(cuda constmem_cuda_objects constmem_residency_objects)
target_link_libraries(constmem_cuda PUBLIC constmem_core CUDA::toolkit)
cmake_path(GET CUDAToolkit_BIN_DIR PARENT_PATH toolkit_root)
target_compile_definitions(constmem_cuda_objects PRIVATE
  CONSTMEM_TOOLKIT_ROOT="${toolkit_root}"
  CONSTMEM_TOOLKIT_TARGET="${CMAKE_SYSTEM_PROCESSOR}-linux")

target_compile_options(constmem_cuda INTERFACE $<$<COMPILE_LANG_AND_ID:CUDA,NVIDIA>:--extended-lambda>)

include(${PROJECT_SOURCE_DIR}/cmake/constmem-arena.cmake)
_constmem_provide_arena(${PROJECT_SOURCE_DIR}/include)
