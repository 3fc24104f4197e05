# The extension modules. Only scikit-build-core builds them, and it installs into the package.
find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module ${SKBUILD_SABI_COMPONENT})
find_package(nanobind CONFIG REQUIRED)
find_package(fmt 9 REQUIRED)

# The project's warnings are not for nanobind's own sources.
get_directory_property(own_options COMPILE_OPTIONS)
set_directory_properties(PROPERTIES COMPILE_OPTIONS "")

# Each back end is a module of its own, so that a missing library only matters when it is used.
function(add_extension name library)
  nanobind_add_module(${name} STABLE_ABI NOMINSIZE LTO NB_SUPPRESS_WARNINGS NB_DOMAIN constmem ${ARGN})
  target_compile_options(${name} PRIVATE ${own_options})
  target_include_directories(${name} PRIVATE ${PROJECT_SOURCE_DIR}/src)
  target_link_libraries(${name} PRIVATE ${library} fmt::fmt-header-only)
  set_target_properties(${name} PROPERTIES INSTALL_RPATH $ORIGIN/lib UNITY_BUILD ON)
  install(TARGETS ${name} DESTINATION .)
endfunction()

set(shared src/arguments.cpp src/elements.cpp src/errors.cpp src/tables.cpp)
add_extension(_core constmem::core src/core.cpp src/elements.cpp src/errors.cpp src/tables.cpp)
if(CONSTMEM_CUDA)
  add_extension(_cuda constmem::cuda src/cuda.cpp src/device_arrays.cpp ${shared})
endif()
if(CONSTMEM_OPENCL)
  add_extension(_opencl constmem::opencl src/opencl.cpp ${shared})
endif()
