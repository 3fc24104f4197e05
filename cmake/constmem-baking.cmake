# constmem_enable_baking(<target> [<file.cu>...])
#
# Lets the launches in these files of <target>, or with none named in all its CUDA files, use
# `known`, `tuned` and place::baked. Each file is compiled a second time, with the same flags, to LTO
# code, which is embedded in the target. Call it in the folder that made the target.
function(constmem_enable_baking target)
  if(NOT TARGET ${target})
    message(FATAL_ERROR "usage: constmem_enable_baking(<target> [<file.cu>...])")
  endif()
  # The target's own sources and settings may come after this call.
  cmake_language(EVAL CODE
    "cmake_language(DEFER CALL _constmem_enable_baking [==[${target}]==] [==[${ARGN}]==])")
endfunction()

function(_constmem_enable_baking target files)
  if(NOT files)
    get_target_property(sources ${target} SOURCES)
    string(GENEX_STRIP "${sources}" sources)
    foreach(file IN LISTS sources)
      get_source_file_property(language "${file}" LANGUAGE)
      # CMake does not yet know the language of a file that came by target_sources.
      if(NOT language AND file MATCHES "\\.cu$")
        set(language CUDA)
      endif()
      if(language STREQUAL "CUDA" AND NOT file MATCHES "/constmem_lto_[0-9a-f]+\\.cu$")
        list(APPEND files "${file}")
      endif()
    endforeach()
  endif()
  foreach(file IN LISTS files)
    cmake_path(ABSOLUTE_PATH file NORMALIZE)
    _constmem_add_lto_code(${target} "${file}")
  endforeach()
endfunction()

# LTO code for each of the target's architectures, so that `__CUDA_ARCH__` is what it is in the
# target's own code.
function(_constmem_lto_architectures result target)
  get_target_property(architectures ${target} CUDA_ARCHITECTURES)
  if(architectures MATCHES "^(native|all|all-major)$")
    string(MAKE_C_IDENTIFIER ${architectures} list_name)
    string(TOUPPER ${list_name} list_name)
    set(architectures ${CMAKE_CUDA_ARCHITECTURES_${list_name}})
  elseif(NOT architectures)
    # They are among the flags, as PyTorch's builds have it.
    get_target_property(options ${target} COMPILE_OPTIONS)
    string(REGEX MATCHALL "(compute|sm)_[0-9]+[af]?" architectures "${CMAKE_CUDA_FLAGS} ${options}")
    list(TRANSFORM architectures REPLACE "^[a-z]+_" "")
  endif()
  list(TRANSFORM architectures REPLACE "-(real|virtual)$" "")
  list(FILTER architectures INCLUDE REGEX "^[0-9]")
  list(REMOVE_DUPLICATES architectures)
  if(NOT architectures)
    set(architectures 75)
  endif()
  list(TRANSFORM architectures REPLACE ".+" "-gencode=arch=compute_\\0,code=lto_\\0")
  set(${result} ${architectures} PARENT_SCOPE)
endfunction()

function(_constmem_add_lto_code target file)
  string(SHA1 hash "${target} ${file}")
  string(SUBSTRING ${hash} 0 12 hash)
  set(name constmem_lto_${hash})
  if(TARGET ${name})
    return()
  endif()

  add_library(${name} OBJECT "${file}")
  set_target_properties(${name} PROPERTIES
    CUDA_SEPARABLE_COMPILATION ON
    CUDA_ARCHITECTURES OFF
    EXCLUDE_FROM_ALL ON
    EXPORT_COMPILE_COMMANDS OFF
    COMPILE_OPTIONS "$<TARGET_PROPERTY:${target},COMPILE_OPTIONS>"
    COMPILE_DEFINITIONS "$<TARGET_PROPERTY:${target},COMPILE_DEFINITIONS>"
    COMPILE_FEATURES "$<TARGET_PROPERTY:${target},COMPILE_FEATURES>"
    INCLUDE_DIRECTORIES "$<TARGET_PROPERTY:${target},INCLUDE_DIRECTORIES>")
  foreach(property IN ITEMS COMPILE_FLAGS CUDA_STANDARD LINK_LIBRARIES MANUALLY_ADDED_DEPENDENCIES)
    get_target_property(value ${target} ${property})
    if(value AND property STREQUAL "MANUALLY_ADDED_DEPENDENCIES")
      list(FILTER value EXCLUDE REGEX "^constmem_lto_")
      foreach(dependency IN LISTS value)
        add_dependencies(${name} ${dependency})
      endforeach()
    elseif(value)
      set_property(TARGET ${name} PROPERTY ${property} "${value}")
    endif()
  endforeach()
  get_property(launcher TARGET ${target} PROPERTY CUDA_COMPILER_LAUNCHER)
  set_property(TARGET ${name} PROPERTY CUDA_COMPILER_LAUNCHER
    sh "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/constmem-without-debug.sh" ${launcher})
  target_compile_definitions(${name} PRIVATE CONSTMEM_LTO_BUILD)
  # Without a first round of optimisation, an mdspan's extents are known too late to unroll.
  if(CMAKE_CUDA_COMPILER_VERSION VERSION_GREATER_EQUAL 13.0)
    target_compile_options(${name} PRIVATE --gen-opt-lto)
  endif()
  # The object's host code is never run, so it is not worth optimising.
  _constmem_lto_architectures(architectures ${target})
  target_compile_options(${name} PRIVATE ${architectures} -Xcompiler=-O0,-g0,-w)

  # It is a CUDA file, because the target's options may be ones that only nvcc takes.
  set(embedder "${CMAKE_CURRENT_BINARY_DIR}/${name}.cu")
  add_custom_command(OUTPUT "${embedder}"
    COMMAND ${CMAKE_COMMAND} "-DOBJECT=$<TARGET_OBJECTS:${name}>" -DNAME=${name}
            "-DOUTPUT=${embedder}" -P "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/constmem-embed.cmake"
    DEPENDS ${name} "$<TARGET_OBJECTS:${name}>"
    COMMENT "Embedding the LTO code of ${file}"
    VERBATIM)
  target_sources(${target} PRIVATE "${embedder}")
  # A file's properties reach every target that lists it, so the name is the target's to give.
  set_property(TARGET ${target} PROPERTY ${name} 1)
  set_property(SOURCE "${file}" APPEND PROPERTY COMPILE_DEFINITIONS
    "$<$<BOOL:$<TARGET_PROPERTY:${name}>>:CONSTMEM_LTO_BEGIN=${name}_begin>"
    "$<$<BOOL:$<TARGET_PROPERTY:${name}>>:CONSTMEM_LTO_END=${name}_end>")
  # Only a toolkit as new as this nvcc can read the code.
  file(REAL_PATH "${CMAKE_CUDA_COMPILER}" nvcc)
  cmake_path(GET nvcc PARENT_PATH programs)
  cmake_path(GET programs PARENT_PATH root)
  set_property(SOURCE "${file}" APPEND PROPERTY COMPILE_DEFINITIONS "CONSTMEM_NVCC_ROOT=\"${root}\"")
endfunction()
