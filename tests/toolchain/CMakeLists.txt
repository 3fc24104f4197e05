# What the compilers must do with the headers, and what a user's build must do with the package.

# Each public header compiles alone, as C++17.
file(GLOB_RECURSE headers RELATIVE ${PROJECT_SOURCE_DIR}/include CONFIGURE_DEPENDS
  ${PROJECT_SOURCE_DIR}/include/constmem/*.hpp ${PROJECT_SOURCE_DIR}/include/constmem/*.cuh)
list(FILTER headers EXCLUDE REGEX "/(detail|device)/")
add_library(compiled_only OBJECT)
leave_to_everything(compiled_only)
set_target_properties(compiled_only PROPERTIES EXPORT_COMPILE_COMMANDS OFF CXX_STANDARD 17 CUDA_STANDARD 17)
# Nothing is linked, so the LTO code that `known` and `tuned` ask for need not exist.
target_compile_definitions(compiled_only PRIVATE CONSTMEM_LTO_BEGIN=lto_begin CONSTMEM_LTO_END=lto_end)
target_link_libraries(compiled_only PRIVATE constmem::core $<TARGET_NAME_IF_EXISTS:constmem_cuda> $<TARGET_NAME_IF_EXISTS:constmem_opencl>)
if(CONSTMEM_OPENCL)
  find_package(Boost 1.77 CONFIG REQUIRED)
  target_link_libraries(compiled_only PRIVATE Boost::headers)
endif()

function(add_compiled_only name text)
  if((text MATCHES "constmem/(cuda/|constmem.cuh)" AND NOT CONSTMEM_CUDA) OR (text MATCHES "constmem/opencl" AND NOT CONSTMEM_OPENCL))
    return()
  endif()
  string(MAKE_C_IDENTIFIER ${name} file)
  if(text MATCHES "\\.cuh>|__global__")
    if(NOT CONSTMEM_CUDA)
      return()
    endif()
    string(APPEND file .cu)
  else()
    string(APPEND file .cpp)
  endif()
  file(CONFIGURE OUTPUT ${file} CONTENT "@text@" @ONLY)
  target_sources(compiled_only PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/${file})
endfunction()

foreach(header IN LISTS headers)
  add_compiled_only(${header} "#include <${header}>\n")
endforeach()

add_compiled_only(opencl_3 "#define CL_HPP_TARGET_OPENCL_VERSION 300\n#include <constmem/opencl.hpp>\n")

# So does each block of C++ in the docs.
file(GLOB pages CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/README.md ${PROJECT_SOURCE_DIR}/docs/*.md)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${pages})
foreach(page IN LISTS pages)
  file(READ ${page} rest)
  cmake_path(GET page STEM stem)
  set(number 0)
  while(rest MATCHES "```cpp\n([^`]*)```(.*)")
    set(rest "${CMAKE_MATCH_2}")
    math(EXPR number "${number} + 1")
    add_compiled_only(${stem}_${number} "${CMAKE_MATCH_1}")
  endwhile()
endforeach()

if(CONSTMEM_CUDA)
  foreach(check IN ITEMS loads refusals architectures)
    add_check(${check} thorough ${CMAKE_CURRENT_SOURCE_DIR}/${check}.sh ${CMAKE_CUDA_COMPILER} ${PROJECT_SOURCE_DIR})
  endforeach()
  add_check(without_cmake thorough ${CMAKE_CURRENT_SOURCE_DIR}/without-cmake.sh ${CMAKE_CUDA_COMPILER} ${PROJECT_SOURCE_DIR}
    $<TARGET_FILE_DIR:constmem_cuda>)
endif()
add_check(exports host ${CMAKE_CURRENT_SOURCE_DIR}/exports.sh $<TARGET_FILE:constmem::core>
  $<$<BOOL:${CONSTMEM_CUDA}>:$<TARGET_FILE:constmem::cuda>> $<$<BOOL:${CONSTMEM_OPENCL}>:$<TARGET_FILE:constmem::opencl>>)
if(CONSTMEM_OPENCL)
  add_check(consumers thorough ${CMAKE_CURRENT_SOURCE_DIR}/consumers.sh ${PROJECT_SOURCE_DIR} ${PROJECT_BINARY_DIR} ${CONSTMEM_CUDA})
endif()
