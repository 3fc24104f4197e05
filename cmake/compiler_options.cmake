# Warnings and sanitizers for this project's own targets. Users inherit none of it.

set(host_warnings -Wall -Wextra -Wshadow -Wconversion)
set(nvcc_warnings -Xcompiler=-Wall,-Wextra)
if(CONSTMEM_WARNINGS_AS_ERRORS)
  list(APPEND host_warnings -Werror)
  list(APPEND nvcc_warnings -Werror=all-warnings)
endif()
add_compile_options(
  "$<$<COMPILE_LANGUAGE:CXX>:${host_warnings}>"
  "$<$<COMPILE_LANG_AND_ID:CUDA,NVIDIA>:${nvcc_warnings}>")

if(CONSTMEM_SANITIZE)
  add_compile_options(-fsanitize=${CONSTMEM_SANITIZE} -fno-sanitize-recover=all -g1)
  add_link_options(-fsanitize=${CONSTMEM_SANITIZE})
endif()
