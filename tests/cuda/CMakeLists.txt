add_library(checker OBJECT checker.cu)
target_link_libraries(checker PUBLIC constmem::cuda CUDA::cudart_static ${CMAKE_DL_LIBS})
target_include_directories(checker PUBLIC ${PROJECT_SOURCE_DIR}/tests)
constmem_enable_baking(checker checker.cu)

add_test_program(cuda_tests gpu
  SOURCES back_end.cpp graphs.cpp launch.cu placement.cpp plain.cu record.cu thrust.cu lifetimes.cpp
  LIBRARIES checker promises)
constmem_enable_baking(cuda_tests launch.cu record.cu)

add_executable(outlives_main outlives_main.cpp)
target_link_libraries(outlives_main PRIVATE checker)
add_check(outlives_main gpu outlives_main)
set_tests_properties(outlives_main PROPERTIES FAIL_REGULAR_EXPRESSION .)

add_executable(soak soak.cpp)
target_link_libraries(soak PRIVATE checker)
add_check(short_soak gpu soak 300000)

# These look for leaks in the whole card's free memory, which any other process on it changes.
set_tests_properties(cuda_tests short_soak PROPERTIES RUN_SERIAL ON)

add_test_program(baking_tests gpu SOURCES baking.cu LIBRARIES constmem::cuda)
target_compile_options(baking_tests PRIVATE $<$<COMPILE_LANG_AND_ID:CUDA,NVIDIA>:-fmad=false -ftz=true>)
constmem_enable_baking(baking_tests baking.cu)

add_test_program(tuned_tests gpu SOURCES tuned.cu LIBRARIES constmem::cuda)
target_compile_options(tuned_tests PRIVATE $<$<COMPILE_LANG_AND_ID:CUDA,NVIDIA>:-fmad=false -Xcompiler=-ffp-contract=off>)
constmem_enable_baking(tuned_tests)
# Each of its many launches is waited for, which is slow while another process has the GPU.
set_tests_properties(tuned_tests PROPERTIES RUN_SERIAL ON)

add_executable(one_long_launch one_long_launch.cu)
target_include_directories(one_long_launch PRIVATE ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(one_long_launch PRIVATE constmem::cuda)
constmem_enable_baking(one_long_launch)
add_check(tuning_across_runs gpu ${CMAKE_CURRENT_SOURCE_DIR}/across-runs.sh $<TARGET_FILE:one_long_launch>)

add_test_program(compiler_tests host SOURCES compilers.cu
  LIBRARIES constmem_core_objects constmem_cuda_objects constmem_residency_objects)
set_target_properties(compiler_tests PROPERTIES CUDA_ARCHITECTURES "75-real;90-real")
constmem_enable_baking(compiler_tests)

add_test_program(jit_tests gpu SOURCES jit.cpp LIBRARIES constmem::cuda ${CMAKE_DL_LIBS})

add_test_program(checked_tests gpu SOURCES checked.cu LIBRARIES constmem::cuda)
target_compile_definitions(checked_tests PRIVATE CONSTMEM_CHECKED)

add_executable(cannot_run cannot_run.cu)
target_link_libraries(cannot_run PRIVATE constmem::cuda)
set_target_properties(cannot_run PROPERTIES CUDA_ARCHITECTURES 75-real)
add_check(no_driver host ${CMAKE_CURRENT_SOURCE_DIR}/cannot-run.sh $<TARGET_FILE:cannot_run> no-driver)
add_check(no_device_or_other_gpu gpu ${CMAKE_CURRENT_SOURCE_DIR}/cannot-run.sh $<TARGET_FILE:cannot_run> gpu)

add_subdirectory(linkage)
