cmake_minimum_required(VERSION 4.4)
project(constmem
  VERSION 0.2.0
  DESCRIPTION "Read-only tables for CUDA and OpenCL kernels"
  LANGUAGES CXX)

if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 16)
  message(FATAL_ERROR "constmem needs GCC 16, and ${CMAKE_CXX_COMPILER} is ${CMAKE_CXX_COMPILER_VERSION}. "
    "An nvcc that needs an older GCC can have its own, in CMAKE_CUDA_HOST_COMPILER.")
endif()
# There are no modules, and the search for them would preprocess each file twice.
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)

include(GNUInstallDirs)

# Each back end is built by default where its toolkit is found.
find_package(CUDAToolkit 12.4 QUIET)
find_package(OpenCL QUIET)
find_path(CONSTMEM_OPENCL_HPP_DIR CL/opencl.hpp HINTS ${OpenCL_INCLUDE_DIRS})
set(opencl_present OFF)
if(OpenCL_FOUND AND CONSTMEM_OPENCL_HPP_DIR)
  set(opencl_present ON)
endif()
option(CONSTMEM_CUDA "Build the CUDA back end" ${CUDAToolkit_FOUND})
option(CONSTMEM_OPENCL "Build the OpenCL back end" ${opencl_present})
option(CONSTMEM_TOOL "Build the constmem program" ${PROJECT_IS_TOP_LEVEL})
option(CONSTMEM_WARNINGS_AS_ERRORS "Stop at any compiler warning" OFF)
set(CONSTMEM_SANITIZE "" CACHE STRING "A value for -fsanitize, such as thread")

if(PROJECT_IS_TOP_LEVEL)
  option(BUILD_TESTING "Build the tests" ON)
  option(CONSTMEM_EXAMPLES "Build the examples" ${BUILD_TESTING})
  option(CONSTMEM_BENCHMARKS "Build the benchmarks" OFF)
  if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
    set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
  endif()
  set(CMAKE_CXX_STANDARD 23)
  set(CMAKE_CUDA_STANDARD 20) # The newest that CUDA 12.4 has.
  set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
  set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
  set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
  set(CMAKE_BUILD_RPATH_USE_ORIGIN ON)
endif()

include(cmake/compiler_options.cmake)
include(cmake/constmem-baking.cmake)
add_subdirectory(src)

# The library itself needs no nvcc. Only these programs do.
if(PROJECT_IS_TOP_LEVEL AND CONSTMEM_CUDA AND NOT CONSTMEM_SANITIZE
   AND (BUILD_TESTING OR CONSTMEM_EXAMPLES OR CONSTMEM_BENCHMARKS))
  if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES AND NOT DEFINED ENV{CUDAARCHS})
    set(CMAKE_CUDA_ARCHITECTURES 75 CACHE STRING "Newer GPUs compile this one's PTX at start-up")
  endif()
  set(CMAKE_CUDA_COMPILER ${CUDAToolkit_NVCC_EXECUTABLE} CACHE FILEPATH "")
  enable_language(CUDA)
endif()

if(SKBUILD)
  add_subdirectory(python)
endif()
if(CONSTMEM_TOOL)
  add_subdirectory(tools/constmem)
endif()
if(PROJECT_IS_TOP_LEVEL)
  include(cmake/gpu_programs.cmake)
  if(BUILD_TESTING)
    enable_testing()
    add_subdirectory(tests)
  endif()
  if(CONSTMEM_EXAMPLES)
    add_subdirectory(examples)
  endif()
  if(CONSTMEM_BENCHMARKS)
    add_subdirectory(bench)
  endif()
endif()
include(cmake/packaging.cmake)
