# constmem_enable_baking(<target> <file.cu>...)
#
# Lets the launches in these files of <target> use place::baked. Each file is compiled a second
# time, with the same flags, to LTO code, which is embedded in the target. Call it in the folder
# that made the target.
function(constmem_enable_baking target)
  if(NOT TARGET ${target} OR NOT ARGN)
    message(FATAL_ERROR "usage: constmem_enable_baking(<target> <file.cu>...)")
  endif()
  # The target's own settings may come after this call.
  foreach(file IN LISTS ARGN)
    cmake_path(ABSOLUTE_PATH file NORMALIZE)
    cmake_language(EVAL CODE
      "cmake_language(DEFER CALL _constmem_add_lto_code [==[${target}]==] [==[${file}]==])")
  endforeach()
endfunction()

# LTO code runs on its own architecture and all later ones, so the oldest is enough.
function(_constmem_oldest_architecture result target)
  get_target_property(architectures ${target} CUDA_ARCHITECTURES)
  if(architectures STREQUAL "native")
    set(architectures ${CMAKE_CUDA_ARCHITECTURES_NATIVE})
  endif()
  list(FILTER architectures INCLUDE REGEX "^[0-9]")
  list(TRANSFORM architectures REPLACE "-(real|virtual)$" "")
  list(SORT architectures COMPARE NATURAL)
  list(APPEND architectures 75)
  list(GET architectures 0 oldest)
  set(${result} ${oldest} PARENT_SCOPE)
endfunction()

function(_constmem_add_lto_code target file)
  string(SHA1 hash "${target} ${file}")
  string(SUBSTRING ${hash} 0 12 hash)
  set(name constmem_lto_${hash})
  _constmem_oldest_architecture(architecture ${target})

  add_library(${name} OBJECT "${file}")
  set_target_properties(${name} PROPERTIES
    CUDA_SEPARABLE_COMPILATION ON
    CUDA_ARCHITECTURES OFF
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
  target_compile_definitions(${name} PRIVATE CONSTMEM_BAKED_BUILD)
  # Without a first round of optimisation, an mdspan's baked extents are known too late to unroll.
  if(CMAKE_CUDA_COMPILER_VERSION VERSION_GREATER_EQUAL 13.0)
    target_compile_options(${name} PRIVATE --gen-opt-lto)
  endif()
  # The object's host code is never run, so it is not worth optimising.
  target_compile_options(${name} PRIVATE
    -gencode=arch=compute_${architecture},code=lto_${architecture} -Xcompiler=-O0,-g0,-w)

  set(embedder "${CMAKE_CURRENT_BINARY_DIR}/${name}.cpp")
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
endfunction()
