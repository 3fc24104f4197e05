find_package(Boost 1.77 CONFIG REQUIRED)
find_package(fmt REQUIRED)

add_executable(opencl_tests back_end.cpp launch.cpp program.cpp record.cpp)
target_link_libraries(opencl_tests PRIVATE promises constmem::opencl Boost::headers fmt::fmt)
set_target_properties(opencl_tests PROPERTIES UNITY_BUILD ON)

add_check(opencl_on_pocl opencl opencl_tests)
set_tests_properties(opencl_on_pocl PROPERTIES
  ENVIRONMENT "CONSTMEM_TEST_PLATFORM=Portable;POCL_DEVICES=pthread pthread")

if(NOT CONSTMEM_SANITIZE)
  add_check(opencl_on_oclgrind thorough ${CMAKE_CURRENT_SOURCE_DIR}/under-oclgrind.sh $<TARGET_FILE:opencl_tests>)
  add_check(opencl_on_nvidia gpu opencl_tests)
  set_tests_properties(opencl_on_nvidia PROPERTIES ENVIRONMENT CONSTMEM_TEST_PLATFORM=NVIDIA)
endif()
