function(add_part target kind name)
  add_library(${target} ${kind} part.cu)
  target_link_libraries(${target} PRIVATE constmem::cuda)
  target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR}/tests)
  target_compile_definitions(${target} PRIVATE PART_NAME=${name})
  set_target_properties(${target} PROPERTIES CUDA_VISIBILITY_PRESET hidden ${ARGN})
endfunction()

add_part(part_in_library SHARED part_in_library)
add_part(plugin_a MODULE part_in_plugin)
add_part(plugin_b MODULE part_in_plugin)
# Unique symbols, which libstdc++'s headers can bring, would keep a plugin loaded.
target_compile_options(plugin_a PRIVATE -Xcompiler=-fno-gnu-unique)
target_compile_options(plugin_b PRIVATE -Xcompiler=-fno-gnu-unique)
set_source_files_properties(per_thread.cu PROPERTIES COMPILE_OPTIONS --default-stream=per-thread)

foreach(rdc IN ITEMS OFF ON)
  set(suffix "")
  if(rdc)
    set(suffix _rdc)
  endif()
  add_part(part_in_file${suffix} OBJECT part_in_file CUDA_SEPARABLE_COMPILATION ${rdc})
  add_part(part_in_archive${suffix} STATIC part_with_small_arena CUDA_SEPARABLE_COMPILATION ${rdc})
  add_test_program(module_tests${suffix} gpu
    SOURCES modules.cu per_thread.cu
    LIBRARIES constmem::cuda part_in_file${suffix} part_in_archive${suffix} part_in_library ${CMAKE_DL_LIBS})
  set_target_properties(module_tests${suffix} PROPERTIES CUDA_SEPARABLE_COMPILATION ${rdc})
  bake_for_gpu(module_tests${suffix} modules.cu)
  add_dependencies(module_tests${suffix} plugin_a plugin_b)
endforeach()

# With -rdc there is one arena, and one constant bank for all files.
target_compile_definitions(part_in_archive PRIVATE CONSTMEM_ARENA_BYTES=4096)
target_sources(module_tests PRIVATE large_symbol.cu)
