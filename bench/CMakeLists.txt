find_package(benchmark CONFIG REQUIRED)

add_executable(benchmarks harness.cpp)
target_include_directories(benchmarks PRIVATE . ${PROJECT_SOURCE_DIR}/src ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(benchmarks PRIVATE constmem::core benchmark::benchmark)

if(CONSTMEM_OPENCL)
  target_sources(benchmarks PRIVATE opencl.cpp)
  target_link_libraries(benchmarks PRIVATE constmem::opencl)
endif()

if(CONSTMEM_CUDA)
  set(baking baking.cu launches.cu workloads/convolution.cu workloads/dequantisation.cu workloads/transport.cu)
  target_sources(benchmarks PRIVATE ${baking}
    memory.cu placement.cu reads.cu workloads/back_projection.cu workloads/server.cu)
  target_link_libraries(benchmarks PRIVATE constmem::cuda)
  constmem_enable_baking(benchmarks ${baking})
  if(TARGET CUDA::nppif)
    target_compile_definitions(benchmarks PRIVATE WITH_NPP)
    target_link_libraries(benchmarks PRIVATE CUDA::nppif)
  endif()

  add_executable(warm_start warm_start.cpp)
  target_include_directories(warm_start PRIVATE ${PROJECT_SOURCE_DIR}/src ${PROJECT_SOURCE_DIR}/tests)
  target_link_libraries(warm_start PRIVATE constmem::cuda CUDA::cudart_static)
endif()
