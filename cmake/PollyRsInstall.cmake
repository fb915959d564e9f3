# The installed files, and the packages that CPack makes of them.

include(CMakePackageConfigHelpers)

set(package_dir lib/cmake/PollyRs)
# Not the top of the build tree, where find_package would take it for a whole package.
set(staged "${PROJECT_BINARY_DIR}/package")
configure_package_config_file(cmake/PollyRsConfig.cmake.in "${staged}/PollyRsConfig.cmake"
  INSTALL_DESTINATION ${package_dir})
# The plugin runs in the compiler, so a project may compile for any architecture.
write_basic_package_version_file("${staged}/PollyRsConfigVersion.cmake"
  COMPATIBILITY SameMajorVersion ARCH_INDEPENDENT)

# pkgconf puts PKG_CONFIG_SYSROOT_DIR before every path, though the plugin is a file of the host. It
# takes it off again from a value that names the sysroot a second time, here in an argument that clang
# ignores. A fixed path would do too, but then the prefix could not be moved.
set(pc_loaded [[${plugin} -fplugin-arg-polly_rs-sysroot=${pc_sysrootdir}]])
configure_file(cmake/polly-rs.pc.in "${staged}/host/polly-rs.pc" @ONLY)
# An installation under DESTDIR may be in the sysroot, and then its paths do start there.
set(pc_loaded [[${plugin}]])
configure_file(cmake/polly-rs.pc.in "${staged}/destdir/polly-rs.pc" @ONLY)

set(notices "${staged}/THIRD-PARTY-NOTICES.md")
add_custom_command(OUTPUT "${notices}"
  COMMAND "${CMAKE_COMMAND}" "-DCARGO=${CARGO_EXECUTABLE}" -DFEATURE=llvm${polly_rs_llvm_major}
    "-DOUTPUT=${notices}" -P cmake/PollyRsNotices.cmake
  DEPENDS Cargo.lock THIRD-PARTY-NOTICES.md cmake/PollyRsNotices.cmake
  WORKING_DIRECTORY "${PROJECT_SOURCE_DIR}" VERBATIM)
add_custom_target(polly-rs-notices ALL DEPENDS "${notices}")

install(PROGRAMS "${polly_rs_plugin}" "${polly_rs_gpu_runtime}" DESTINATION lib)
install(PROGRAMS ${polly_rs_commands} DESTINATION bin)
install(FILES "${notices}" "${PROJECT_SOURCE_DIR}/README.md" DESTINATION share/doc/polly-rs)
install(DIRECTORY "${PROJECT_SOURCE_DIR}/docs" DESTINATION share/doc/polly-rs)
install(FILES "${staged}/PollyRsConfig.cmake" "${staged}/PollyRsConfigVersion.cmake"
  cmake/PollyRsOptimize.cmake DESTINATION ${package_dir})
install(CODE [[
  set(pc_kind destdir)
  if("$ENV{DESTDIR}" STREQUAL "")
    set(pc_kind host)
  endif()]])
install(FILES "${staged}/\${pc_kind}/polly-rs.pc" DESTINATION lib/pkgconfig)

set(CPACK_GENERATOR TGZ DEB)
set(CPACK_PACKAGE_NAME polly-rs-llvm${polly_rs_llvm_major})
set(CPACK_PACKAGE_CONTACT "The polly-rs developers")
set(CPACK_PACKAGE_DESCRIPTION "Loads into clang, flang, lld and opt ${polly_rs_llvm_major}.")
set(CPACK_SYSTEM_NAME linux-${CMAKE_HOST_SYSTEM_PROCESSOR})
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS clang-${polly_rs_llvm_major})
# The packages for all LLVM versions hold the same paths.
set(CPACK_DEBIAN_PACKAGE_PROVIDES polly-rs)
set(CPACK_DEBIAN_PACKAGE_CONFLICTS polly-rs)
find_program(DPKG_SHLIBDEPS_EXECUTABLE dpkg-shlibdeps)
if(DPKG_SHLIBDEPS_EXECUTABLE)
  set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
endif()
include(CPack)
