# The CMake package that find_package(libagent) loads, the pkg-config file, and the archive.

include(CMakePackageConfigHelpers)

install(TARGETS libagent EXPORT libagent)
install(EXPORT libagent NAMESPACE libagent:: FILE libagent-targets.cmake DESTINATION ${libagent_package_dir})

configure_package_config_file(${CMAKE_CURRENT_LIST_DIR}/config.cmake.in package/libagent-config.cmake
                              INSTALL_DESTINATION ${libagent_package_dir})
write_basic_package_version_file(package/libagent-config-version.cmake COMPATIBILITY SameMinorVersion)
install(FILES ${PROJECT_BINARY_DIR}/package/libagent-config.cmake
              ${PROJECT_BINARY_DIR}/package/libagent-config-version.cmake
              ${PROJECT_SOURCE_DIR}/third_party/re2.cmake
              ${PROJECT_SOURCE_DIR}/third_party/nghttp2.cmake
        DESTINATION ${libagent_package_dir})

set(pc_folder ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
cmake_path(RELATIVE_PATH CMAKE_INSTALL_PREFIX BASE_DIRECTORY ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig
           OUTPUT_VARIABLE libagent_pc_to_prefix)
if(libagent_boost_is_local)
  set(libagent_pc_boost_cflags -I${libagent_boost_prefix}/include)
  set(libagent_pc_boost_libs -L${libagent_boost_prefix}/lib/${CMAKE_LIBRARY_ARCHITECTURE})
endif()
if(LIBAGENT_WITH_HTTP2)
  set(libagent_pc_http2_libs -lnghttp2)
endif()
configure_file(${CMAKE_CURRENT_LIST_DIR}/libagent.pc.in package/libagent.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/package/libagent.pc DESTINATION ${pc_folder})

if(PROJECT_IS_TOP_LEVEL)
  set(CPACK_GENERATOR TGZ)
  include(CPack)
endif()
