find_package(CLI11 CONFIG REQUIRED)
find_package(fmt 9 REQUIRED)
find_package(nlohmann_json CONFIG REQUIRED)

add_executable(constmem_tool main.cpp probe.cpp chart.cpp)
file(RELATIVE_PATH to_libraries ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
set_target_properties(constmem_tool PROPERTIES OUTPUT_NAME constmem INSTALL_RPATH $ORIGIN/${to_libraries})
# It only parses arguments and prints, and CLI11 is slow to optimise.
set_source_files_properties(main.cpp PROPERTIES COMPILE_OPTIONS -O0)
target_compile_features(constmem_tool PRIVATE cxx_std_23)
target_compile_definitions(constmem_tool PRIVATE CONSTMEM_VERSION="${PROJECT_VERSION}")
target_link_libraries(constmem_tool PRIVATE constmem::core CLI11::CLI11 fmt::fmt nlohmann_json::nlohmann_json)

foreach(back_end IN ITEMS cuda opencl)
  if(TARGET constmem_${back_end})
    string(TOUPPER ${back_end} upper)
    target_sources(constmem_tool PRIVATE ${back_end}.cpp)
    target_compile_definitions(constmem_tool PRIVATE WITH_${upper})
    target_link_libraries(constmem_tool PRIVATE constmem::${back_end})
  endif()
endforeach()

if(TARGET constmem_cuda)
  target_link_libraries(constmem_tool PRIVATE CUDA::cudart_static)
endif()

install(TARGETS constmem_tool)
