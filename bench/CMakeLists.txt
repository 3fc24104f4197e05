find_package(benchmark CONFIG REQUIRED)

add_library(harness STATIC harness.cpp)
target_include_directories(harness PUBLIC . ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(harness PUBLIC constmem::core benchmark::benchmark)

add_executable(benchmarks)
target_link_libraries(benchmarks PRIVATE harness benchmark::benchmark_main)

if(CONSTMEM_OPENCL)
  target_sources(benchmarks PRIVATE opencl.cpp)
  target_link_libraries(benchmarks PRIVATE constmem::opencl)
endif()

if(CONSTMEM_CUDA)
  set(baking baking.cu choices.cu launches.cu lookups.cu symbols.cu uniform.cu workloads/back_projection.cu
    workloads/convolution.cu workloads/dequantisation.cu workloads/server.cu workloads/transport.cu)
  target_sources(benchmarks PRIVATE ${baking} memory.cu reads.cu)
  target_link_libraries(benchmarks PRIVATE constmem::cuda CUDA::nvrtc)
  bake_for_gpu(benchmarks ${baking})
  if(TARGET CUDA::nppif)
    target_compile_definitions(benchmarks PRIVATE WITH_NPP)
    target_link_libraries(benchmarks PRIVATE CUDA::nppif)
  endif()

  add_executable(convergence convergence.cu)
  target_link_libraries(convergence PRIVATE harness constmem::cuda)
  bake_for_gpu(convergence)
endif()
