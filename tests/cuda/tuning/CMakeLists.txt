add_test_program(baking_tests gpu SOURCES baking.cu LIBRARIES constmem::cuda)
target_compile_options(baking_tests PRIVATE $<$<COMPILE_LANG_AND_ID:CUDA,NVIDIA>:-fmad=false -ftz=true>)
bake_for_gpu(baking_tests baking.cu)

add_test_program(tuned_tests gpu SOURCES tuned.cu LIBRARIES constmem::cuda)
target_compile_options(tuned_tests PRIVATE $<$<COMPILE_LANG_AND_ID:CUDA,NVIDIA>:-fmad=false -Xcompiler=-ffp-contract=off>)
bake_for_gpu(tuned_tests)
# Each of its many launches is waited for, which is slow while another process has the GPU.
set_tests_properties(tuned_tests PROPERTIES RUN_SERIAL ON)

foreach(name IN ITEMS symbol_tests symbol_tests_rdc)
  add_test_program(${name} gpu SOURCES symbols.cu LIBRARIES constmem::cuda)
  bake_for_gpu(${name})
endforeach()
set_target_properties(symbol_tests_rdc PROPERTIES CUDA_SEPARABLE_COMPILATION ON)

add_executable(one_long_launch one_long_launch.cu)
target_include_directories(one_long_launch PRIVATE ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(one_long_launch PRIVATE constmem::cuda)
bake_for_gpu(one_long_launch)
add_check(tuning_across_runs gpu ${CMAKE_CURRENT_SOURCE_DIR}/across-runs.sh $<TARGET_FILE:one_long_launch>)

add_executable(child_kernel child_kernel.cu)
target_include_directories(child_kernel PRIVATE ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(child_kernel PRIVATE constmem::cuda)
set_target_properties(child_kernel PROPERTIES CUDA_SEPARABLE_COMPILATION ON)
bake_for_gpu(child_kernel)
add_check(tuning_with_a_child_kernel gpu child_kernel)

add_test_program(compiler_tests host SOURCES lto_code.cu run_time_source.cpp
  LIBRARIES constmem_core_objects constmem_cuda_objects constmem_residency_objects)
set_target_properties(compiler_tests PROPERTIES CUDA_ARCHITECTURES "75-real;90-real")
constmem_enable_baking(compiler_tests)

add_test_program(jit_tests gpu SOURCES jit.cpp LIBRARIES constmem::cuda ${CMAKE_DL_LIBS})
