include(CMakePackageConfigHelpers)

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/constmem)
install(DIRECTORY include/constmem TYPE INCLUDE)
install(FILES LICENSE TYPE DOC)
install(FILES cmake/constmem-arena.cmake cmake/constmem-baking.cmake cmake/constmem-embed.cmake
              cmake/constmem-device-link.sh cmake/constmem-without-debug.sh
  DESTINATION ${package_dir})
foreach(part IN ITEMS core cuda opencl)
  if(TARGET constmem_${part})
    install(TARGETS constmem_${part} EXPORT constmem-${part})
    install(EXPORT constmem-${part} NAMESPACE constmem:: DESTINATION ${package_dir})
  endif()
endforeach()

configure_package_config_file(cmake/constmem-config.cmake.in constmem-config.cmake
  INSTALL_DESTINATION ${package_dir} PATH_VARS CMAKE_INSTALL_INCLUDEDIR)
write_basic_package_version_file(constmem-config-version.cmake COMPATIBILITY SameMajorVersion)
install(FILES ${PROJECT_BINARY_DIR}/constmem-config.cmake
              ${PROJECT_BINARY_DIR}/constmem-config-version.cmake
  DESTINATION ${package_dir})

if(PROJECT_IS_TOP_LEVEL AND NOT SKBUILD)
  set(CPACK_GENERATOR TGZ DEB)
  set(CPACK_PACKAGE_CONTACT "The constmem developers")
  set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
  set(CPACK_DEBIAN_PACKAGE_SECTION libdevel)
  set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
  set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "opencl-clhpp-headers, ocl-icd-opencl-dev")
  set(CPACK_STRIP_FILES ON)
  include(CPack)
endif()
