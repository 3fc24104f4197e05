find_package(Threads REQUIRED)
find_package(fmt 9 REQUIRED)
find_path(CONSTMEM_XXHASH_DIR xxhash.h REQUIRED)

# A wheel must not need the system's fmt.
set(fmt fmt::fmt)
if(SKBUILD)
  set(fmt fmt::fmt-header-only)
endif()

# The objects of one part. Tests of its insides link these, and not the shared library.
function(constmem_add_objects part)
  add_library(constmem_${part}_objects OBJECT ${ARGN})
  set_target_properties(constmem_${part}_objects PROPERTIES
    POSITION_INDEPENDENT_CODE ON
    CXX_VISIBILITY_PRESET hidden
    VISIBILITY_INLINES_HIDDEN ON
    UNITY_BUILD ON # The standard library's templates take most of each file's compile time.
    UNITY_BUILD_BATCH_SIZE 16)
  target_compile_features(constmem_${part}_objects PRIVATE cxx_std_23)
  target_include_directories(constmem_${part}_objects
    PUBLIC ${PROJECT_SOURCE_DIR}/include ${CMAKE_CURRENT_SOURCE_DIR})
  target_link_libraries(constmem_${part}_objects PUBLIC ${fmt} Threads::Threads ${CMAKE_DL_LIBS})
  target_compile_options(constmem_${part}_objects PRIVATE -fno-semantic-interposition -fno-plt)
endfunction()

# Always shared, and never unloaded: the state must exist once, whatever plugins come and go.
function(constmem_add_library part)
  add_library(constmem_${part} SHARED)
  add_library(constmem::${part} ALIAS constmem_${part})
  set(exports ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
  set_target_properties(constmem_${part} PROPERTIES
    EXPORT_NAME ${part}
    INSTALL_RPATH $ORIGIN
    LINK_DEPENDS ${exports})
  if(NOT SKBUILD) # A wheel cannot hold links.
    set_target_properties(constmem_${part} PROPERTIES
      VERSION ${PROJECT_VERSION}
      SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
  endif()
  target_link_libraries(constmem_${part} PRIVATE ${ARGN})
  target_link_options(constmem_${part} PRIVATE
    LINKER:-z,nodelete LINKER:-Bsymbolic-functions LINKER:--version-script=${exports} LINKER:--no-undefined)
endfunction()

constmem_add_objects(core
  support/demangle.cpp support/digest.cpp support/error.cpp support/process.cpp
  support/settings.cpp support/trace.cpp support/word_lock.cpp
  tables/image.cpp tables/layout.cpp tables/table_state.cpp
  cache/disk_cache.cpp cache/report.cpp cache/source_digest.cpp
  tuning/background.cpp tuning/baked_image.cpp tuning/candidate.cpp tuning/launch_class.cpp
  tuning/launch_layout.cpp tuning/proposals.cpp tuning/selector.cpp tuning/selector_registry.cpp
  tuning/trials.cpp)
target_include_directories(constmem_core_objects SYSTEM PRIVATE ${CONSTMEM_XXHASH_DIR})
constmem_add_library(core constmem_core_objects)
target_compile_features(constmem_core INTERFACE cxx_std_17)
target_include_directories(constmem_core
  INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
            $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)

# It serves only CUDA, but includes no GPU header, so it is tested on a simulated device anywhere.
constmem_add_objects(residency
  residency/ranges/copy_cache.cpp residency/ranges/global_heap.cpp residency/graph_holds.cpp
  residency/held_range.cpp residency/planner.cpp residency/ranges/range_allocator.cpp
  residency/readers.cpp residency/reservation.cpp residency/residency.cpp residency/staging.cpp
  residency/symbol.cpp residency/timeline.cpp)
set_target_properties(constmem_residency_objects PROPERTIES EXCLUDE_FROM_ALL ON)
# The tests' mutants replace these.
set_source_files_properties(residency/planner.cpp residency/residency.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

if(CONSTMEM_CUDA)
  include(cuda/back_end.cmake)
endif()

if(CONSTMEM_OPENCL)
  find_package(OpenCL REQUIRED)
  constmem_add_objects(opencl
    opencl/api.cpp opencl/backlog.cpp opencl/constant_budget.cpp opencl/device_state.cpp
    opencl/enqueue.cpp opencl/lease.cpp opencl/program_launch.cpp opencl/program_state.cpp
    opencl/table_buffer.cpp opencl/trial_queues.cpp opencl/user_kernel.cpp
    opencl/source/builder.cpp opencl/source/declarations.cpp opencl/source/instrument.cpp
    opencl/source/signature.cpp opencl/source/table_source.cpp opencl/source/tokens.cpp)
  target_link_libraries(constmem_opencl_objects PUBLIC OpenCL::OpenCL)
  constmem_add_library(opencl constmem_opencl_objects)
  target_link_libraries(constmem_opencl PUBLIC constmem_core OpenCL::OpenCL)
  foreach(target IN ITEMS constmem_opencl constmem_opencl_objects)
    target_include_directories(${target} SYSTEM PUBLIC $<BUILD_INTERFACE:${CONSTMEM_OPENCL_HPP_DIR}>)
  endforeach()
endif()
