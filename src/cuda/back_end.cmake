find_package(CUDAToolkit 12.4 REQUIRED)

# NVRTC gets the device headers from the library itself, so that the installed tree can move.
set(embedded "")
foreach(header IN ITEMS
    cuda/device/constant_span.cuh cuda/device/arena.cuh cuda/device/entry.cuh detail/host_device.hpp
    cuda/device/signature.cuh detail/packed_array.hpp detail/type_summary.hpp cuda/device/table_descriptor.hpp
    device_ptr.hpp place.hpp string.hpp vector.hpp)
  set(path ${PROJECT_SOURCE_DIR}/include/constmem/${header})
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${path})
  file(READ ${path} text)
  string(APPEND embedded "      {\"constmem/${header}\", R\"header(${text})header\"},\n")
endforeach()
configure_file(cuda/compile/embedded_headers.cpp.in embedded_headers.cpp @ONLY)

set(sources
  cuda/driver/driver.cpp cuda/driver/gpu.cpp cuda/driver/gpu_graphs.cpp cuda/driver/shared_library.cpp cuda/driver/trial_timer.cpp
  cuda/modules/context.cpp cuda/modules/files.cpp cuda/modules/globals.cpp cuda/modules/kernel.cpp cuda/modules/registration.cpp
  cuda/compile/baking.cpp cuda/compile/compilers.cpp cuda/compile/jit_source.cpp cuda/compile/ptx.cpp
  cuda/launch/compiled_kernel.cpp cuda/launch/jit.cpp cuda/launch/launch.cpp cuda/launch/lease.cpp)
constmem_add_library(cuda ${sources} ${CMAKE_CURRENT_BINARY_DIR}/embedded_headers.cpp)
target_link_libraries(constmem_cuda PUBLIC constmem_core CUDA::toolkit)
cmake_path(GET CUDAToolkit_BIN_DIR PARENT_PATH toolkit_root)
target_compile_definitions(constmem_cuda PRIVATE
  CONSTMEM_TOOLKIT_ROOT="${toolkit_root}"
  CONSTMEM_TOOLKIT_TARGET="${CMAKE_SYSTEM_PROCESSOR}-linux")

# CMake 3.25 does not know that nvcc has C++20.
if(CMAKE_VERSION VERSION_LESS 3.25.2)
  target_compile_options(constmem_cuda INTERFACE $<$<COMPILE_LANGUAGE:CUDA>:-std=c++20>)
else()
  target_compile_features(constmem_cuda INTERFACE $<$<COMPILE_LANGUAGE:CUDA>:cuda_std_20>)
endif()
target_compile_options(constmem_cuda INTERFACE $<$<COMPILE_LANG_AND_ID:CUDA,NVIDIA>:--extended-lambda>)

# With -rdc, all files share one arena. This file defines it, in the target that links device code.
set(links_device_code "$<OR:$<IN_LIST:$<TARGET_PROPERTY:TYPE>,EXECUTABLE$<SEMICOLON>SHARED_LIBRARY$<SEMICOLON>MODULE_LIBRARY>,$<BOOL:$<TARGET_PROPERTY:CUDA_RESOLVE_DEVICE_SYMBOLS>>>")
set(wants_arena "$<AND:$<BOOL:$<TARGET_PROPERTY:CUDA_SEPARABLE_COMPILATION>>,${links_device_code}>")
set(arena constmem/cuda/linked_arena.cu)
target_sources(constmem_cuda INTERFACE
  "$<${wants_arena}:$<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include/${arena}>$<INSTALL_INTERFACE:$<INSTALL_PREFIX>/${CMAKE_INSTALL_INCLUDEDIR}/${arena}>>")
