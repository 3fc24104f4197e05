find_package(Threads REQUIRED)
find_package(fmt 9 REQUIRED)
find_path(CONSTMEM_XXHASH_DIR xxhash.h REQUIRED)

# Always shared, and never unloaded: the state must exist once, whatever plugins come and go.
function(constmem_add_library part)
  add_library(constmem_${part} SHARED ${ARGN})
  add_library(constmem::${part} ALIAS constmem_${part})
  set_target_properties(constmem_${part} PROPERTIES
    EXPORT_NAME ${part}
    VERSION ${PROJECT_VERSION}
    SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR}
    CXX_VISIBILITY_PRESET default
    VISIBILITY_INLINES_HIDDEN ON
    INSTALL_RPATH $ORIGIN)
  target_include_directories(constmem_${part} PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
  target_link_libraries(constmem_${part} PRIVATE fmt::fmt Threads::Threads ${CMAKE_DL_LIBS})
  target_compile_options(constmem_${part} PRIVATE -fno-semantic-interposition -fno-plt)
  target_link_options(constmem_${part} PRIVATE LINKER:-z,nodelete LINKER:-Bsymbolic-functions)
endfunction()

set(sources
  support/demangle.cpp support/digest.cpp support/error.cpp support/process.cpp support/settings.cpp support/trace.cpp support/word_lock.cpp
  tables/image.cpp tables/layout.cpp tables/table_state.cpp
  tuning/baked_image.cpp tuning/launch_layout.cpp tuning/race.cpp tuning/selector.cpp tuning/selector_registry.cpp
  cache/disk_cache.cpp cache/source_digest.cpp
  opencl/constant_budget.cpp opencl/tokens.cpp residency/copy_cache.cpp residency/global_heap.cpp residency/held_range.cpp residency/planner.cpp residency/range_allocator.cpp residency/readers.cpp residency/reservation.cpp residency/residency.cpp residency/symbol.cpp residency/timeline.cpp)
constmem_add_library(core ${sources})
target_compile_features(constmem_core PUBLIC cxx_std_20)
target_include_directories(constmem_core
  PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
         $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
target_include_directories(constmem_core SYSTEM PRIVATE ${CONSTMEM_XXHASH_DIR})

if(CONSTMEM_CUDA)
  include(cuda/back_end.cmake)
endif()

if(CONSTMEM_OPENCL)
  find_package(OpenCL REQUIRED)
  set(sources
  opencl/api.cpp opencl/builder.cpp opencl/constant_budget.cpp opencl/declarations.cpp opencl/device_state.cpp opencl/enqueue.cpp opencl/lease.cpp opencl/program_launch.cpp opencl/program_state.cpp opencl/table_buffer.cpp opencl/table_source.cpp opencl/tokens.cpp opencl/trial.cpp opencl/user_kernel.cpp)
  constmem_add_library(opencl ${sources})
  target_link_libraries(constmem_opencl PUBLIC constmem_core OpenCL::OpenCL)
  target_include_directories(constmem_opencl SYSTEM PUBLIC $<BUILD_INTERFACE:${CONSTMEM_OPENCL_HPP_DIR}>)
endif()
