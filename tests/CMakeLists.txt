find_package(GTest CONFIG REQUIRED)
find_package(Threads REQUIRED)

add_library(test_main STATIC support/main.cpp)
target_include_directories(test_main PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(test_main PUBLIC GTest::gmock Threads::Threads)

# Tests spend their time in the library and the compiler, not in their own code.
if(NOT CONSTMEM_SANITIZE)
  add_compile_options($<$<COMPILE_LANGUAGE:CXX>:-O1>)
endif()

# Exit status 77 is how a program says that it has no device to run on.
function(add_check name label)
  if(label STREQUAL "gpu" AND NOT CONSTMEM_HAS_GPU)
    set(ARGN sh -c "exit 77")
  endif()
  add_test(NAME ${name} COMMAND ${ARGN})
  set_tests_properties(${name} PROPERTIES SKIP_RETURN_CODE 77 LABELS ${label} TIMEOUT 600)
endfunction()

function(add_test_program name label)
  cmake_parse_arguments(PARSE_ARGV 2 arg "" "" "SOURCES;LIBRARIES")
  add_executable(${name} ${arg_SOURCES})
  target_link_libraries(${name} PRIVATE test_main ${arg_LIBRARIES})
  add_check(${name} ${label} ${name})
endfunction()

add_library(promises OBJECT promises/promises.cpp)
target_link_libraries(promises PUBLIC test_main constmem::core)

option(CONSTMEM_HOST_TESTS "Build the tests that need no device, and RapidCheck" ON)
if(CONSTMEM_HOST_TESTS)
  find_package(rapidcheck CONFIG REQUIRED)
  add_test_program(core_tests host
    SOURCES core/disk_cache.cpp core/launch_layout.cpp core/placement.cpp core/range_allocator.cpp
            core/record.cpp core/table.cpp core/tuning.cpp ${PROJECT_SOURCE_DIR}/src/opencl/constant_budget.cpp
    LIBRARIES constmem_core_objects constmem_residency_objects rapidcheck)
  set_target_properties(core_tests PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 4)
  add_subdirectory(simulation)
endif()
if(CONSTMEM_OPENCL)
  add_subdirectory(opencl)
endif()
if(CONSTMEM_CUDA)
  add_subdirectory(stand_in)
endif()
if(CONSTMEM_CUDA AND NOT CONSTMEM_SANITIZE)
  add_subdirectory(cuda)
endif()
if(CONSTMEM_TOOL)
  add_check(constmem_program opencl ${CMAKE_CURRENT_SOURCE_DIR}/programs/constmem.sh $<TARGET_FILE:constmem_tool>)
endif()
if(CONSTMEM_HOST_TESTS AND NOT CONSTMEM_SANITIZE)
  add_subdirectory(toolchain)
endif()
