# Programs that need a GPU take most of a build. Where there is none, only the target `everything`
# compiles them, and their tests report that they were skipped.
option(CONSTMEM_HAS_GPU "Whether this machine can run CUDA programs" ON)
add_custom_target(everything)
# Optimising their host code would take a third of the time. nvcc's -O overrides -Xcompiler's.
if(NOT CONSTMEM_HAS_GPU)
  string(REPLACE "-O3" "-O0" CMAKE_CUDA_FLAGS_RELEASE "${CMAKE_CUDA_FLAGS_RELEASE}")
endif()

function(leave_to_everything)
  set_target_properties(${ARGN} PROPERTIES EXCLUDE_FROM_ALL ON)
  add_dependencies(everything ${ARGN})
endfunction()

function(needs_gpu)
  if(NOT CONSTMEM_HAS_GPU)
    leave_to_everything(${ARGN})
  endif()
endfunction()

# As constmem_enable_baking. A program that will not run is spared its second compile.
function(bake_for_gpu target)
  if(CONSTMEM_HAS_GPU)
    constmem_enable_baking(${target} ${ARGN})
  else()
    target_compile_definitions(${target} PRIVATE CONSTMEM_LTO_BEGIN=etext CONSTMEM_LTO_END=etext)
  endif()
endfunction()
