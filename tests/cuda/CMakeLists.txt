add_library(checker OBJECT checker.cu)
target_link_libraries(checker PUBLIC constmem::cuda CUDA::cudart_static ${CMAKE_DL_LIBS})
target_include_directories(checker PUBLIC ${PROJECT_SOURCE_DIR}/tests)
bake_for_gpu(checker checker.cu)

add_test_program(cuda_tests gpu
  SOURCES back_end.cpp graphs.cpp launch.cu placement.cpp plain.cu record.cu thrust.cu lifetimes.cpp
  LIBRARIES checker promises)
bake_for_gpu(cuda_tests launch.cu record.cu)

add_executable(outlives_main outlives_main.cpp)
target_link_libraries(outlives_main PRIVATE checker)
add_check(outlives_main gpu outlives_main)
set_tests_properties(outlives_main PROPERTIES FAIL_REGULAR_EXPRESSION .)

add_executable(soak soak.cpp)
target_link_libraries(soak PRIVATE checker)
add_check(short_soak gpu soak 600000)

# These look for leaks in the whole card's free memory, which any other process on it changes.
set_tests_properties(cuda_tests short_soak PROPERTIES RUN_SERIAL ON)

add_test_program(checked_tests gpu SOURCES checked.cu LIBRARIES constmem::cuda)
target_compile_definitions(checked_tests PRIVATE CONSTMEM_CHECKED)

add_executable(cannot_run cannot_run.cu)
target_link_libraries(cannot_run PRIVATE constmem::cuda)
set_target_properties(cannot_run PROPERTIES CUDA_ARCHITECTURES 75-real)
add_check(no_driver host ${CMAKE_CURRENT_SOURCE_DIR}/cannot-run.sh $<TARGET_FILE:cannot_run> no-driver)
add_check(no_device_or_other_gpu gpu ${CMAKE_CURRENT_SOURCE_DIR}/cannot-run.sh $<TARGET_FILE:cannot_run> gpu)

add_subdirectory(linkage)
add_subdirectory(tuning)

_constmem_targets_under(programs ${CMAKE_CURRENT_SOURCE_DIR})
list(FILTER programs EXCLUDE REGEX "^(cannot_run|compiler_tests|constmem_lto_.*)$")
needs_gpu(${programs})
