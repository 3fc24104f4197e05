# Each stand-in has the driver's own name, so the library finds it already loaded.
function(add_stand_in name)
  add_library(${name} SHARED driver.cpp)
  target_include_directories(${name} PUBLIC ${PROJECT_SOURCE_DIR}/tests)
  target_link_libraries(${name} PUBLIC CUDA::toolkit Threads::Threads)
  target_compile_definitions(${name} PRIVATE ${ARGN})
  set_target_properties(${name} PROPERTIES
    OUTPUT_NAME cuda SOVERSION 1 LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/${name}_lib)
endfunction()

add_stand_in(stand_in)
add_stand_in(stand_in_without_pools STAND_IN_LACKS_POOLS)
add_stand_in(stand_in_too_old STAND_IN_IS_OLD)

add_library(stand_in_plugin MODULE plugin.cpp)
target_include_directories(stand_in_plugin PRIVATE ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(stand_in_plugin PRIVATE constmem::cuda ${CMAKE_DL_LIBS})
target_compile_options(stand_in_plugin PRIVATE -fno-gnu-unique)

add_library(on_stand_in OBJECT back_end.cpp)
target_link_libraries(on_stand_in PUBLIC test_main constmem::cuda ${CMAKE_DL_LIBS})
target_compile_definitions(on_stand_in PRIVATE PLUGIN_PATH="$<TARGET_FILE:stand_in_plugin>")
add_dependencies(on_stand_in stand_in_plugin)

add_test_program(stand_in_tests host LIBRARIES on_stand_in stand_in)
add_test_program(stand_in_without_pools_tests host LIBRARIES on_stand_in stand_in_without_pools)
add_test_program(old_driver_tests host SOURCES old_driver.cpp LIBRARIES constmem::cuda stand_in_too_old)
# A real driver may be on LD_LIBRARY_PATH, which only the older kind of run path comes before.
foreach(program IN ITEMS stand_in_tests stand_in_without_pools_tests old_driver_tests)
  target_link_options(${program} PRIVATE LINKER:--disable-new-dtags)
endforeach()
