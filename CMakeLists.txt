cmake_minimum_required(VERSION 3.21...3.31)

file(STRINGS Cargo.toml version REGEX "^version = " LIMIT_COUNT 1)
string(REGEX MATCH "[0-9]+\\.[0-9]+\\.[0-9]+" version "${version}")
project(PollyRs VERSION ${version} LANGUAGES NONE
  DESCRIPTION "A polyhedral loop optimizer, as an LLVM pass plugin")

include(cmake/PollyRsFindLLVM.cmake)
# Before C is enabled below, so that only the parent's own compilers count.
polly_rs_parent_llvm_major(parent_major)
# LLVM's package runs checks that need C.
enable_language(C)
polly_rs_find_llvm("${parent_major}")

include(cmake/PollyRsCargo.cmake)
include(cmake/PollyRsOptimize.cmake)

if(PROJECT_IS_TOP_LEVEL)
  include(cmake/PollyRsInstall.cmake)
  include(cmake/PollyRsChecks.cmake)
endif()
