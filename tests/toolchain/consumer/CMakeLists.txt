# A user's project. FROM says how it gets the library, and BACK_ENDS which parts it uses.
cmake_minimum_required(VERSION 3.25) # The package must also work under older policies.
project(consumer CXX)
set(CMAKE_CXX_STANDARD 17)
set(CMAKE_CUDA_STANDARD 17)

if(FROM STREQUAL "package")
  find_package(constmem 0.1 REQUIRED COMPONENTS ${BACK_ENDS})
elseif(FROM STREQUAL "folder")
  add_subdirectory(${LOCATION} constmem)
else()
  include(FetchContent)
  FetchContent_Declare(constmem GIT_REPOSITORY ${LOCATION} GIT_TAG main)
  FetchContent_MakeAvailable(constmem)
endif()

if("opencl" IN_LIST BACK_ENDS)
  add_executable(on_opencl opencl.cpp)
  target_link_libraries(on_opencl PRIVATE constmem::opencl)
endif()

if("cuda" IN_LIST BACK_ENDS)
  enable_language(CUDA)
  add_executable(on_cuda cuda.cu)
  set_target_properties(on_cuda PROPERTIES CUDA_SEPARABLE_COMPILATION "${SEPARABLE}")
  constmem_enable_baking(on_cuda)
  target_link_libraries(on_cuda PRIVATE constmem::cuda)
endif()
