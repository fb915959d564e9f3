# Builds the plugin, its GPU runtime and the commands with Cargo, and defines PollyRs::Plugin as the installed package does.

find_program(CARGO_EXECUTABLE cargo PATHS "$ENV{CARGO_HOME}/bin" "$ENV{HOME}/.cargo/bin"
  NO_CMAKE_FIND_ROOT_PATH)
if(NOT CARGO_EXECUTABLE)
  message(FATAL_ERROR "polly-rs: Cargo was not found. Install Rust, or pass -DCARGO_EXECUTABLE=<path>.")
endif()

set(cargo_target_dir "${PROJECT_BINARY_DIR}/cargo")
if(NOT "$ENV{CARGO_TARGET_DIR}" STREQUAL "")
  get_filename_component(cargo_target_dir "$ENV{CARGO_TARGET_DIR}" ABSOLUTE)
endif()

# Make names its job server to every command, but keeps it from them.
set(cargo_environment --unset=MAKEFLAGS --unset=CARGO_BUILD_TARGET
  "LLVM_DIR=${polly_rs_llvm_dir}" "CARGO_TARGET_DIR=${cargo_target_dir}")
if(PROJECT_IS_TOP_LEVEL)
  enable_language(CXX)
  # Naming the default compilers would rebuild isl in a directory shared with plain Cargo.
  if(NOT CMAKE_C_COMPILER STREQUAL "/usr/bin/cc")
    list(APPEND cargo_environment "CC=${CMAKE_C_COMPILER}")
  endif()
  if(NOT CMAKE_CXX_COMPILER STREQUAL "/usr/bin/c++")
    list(APPEND cargo_environment "CXX=${CMAKE_CXX_COMPILER}")
  endif()
else()
  # The parent's compilers and flags are for its own target; the plugin runs inside the compiler.
  list(PREPEND cargo_environment --unset=CC --unset=CXX --unset=CFLAGS --unset=CXXFLAGS)
endif()
set(polly_rs_cargo "${CMAKE_COMMAND}" -E env ${cargo_environment} "${CARGO_EXECUTABLE}")
set(polly_rs_plugin "${PROJECT_BINARY_DIR}/lib/libpolly_rs.so")
set(polly_rs_gpu_runtime "${PROJECT_BINARY_DIR}/lib/libpolly_rs_gpu.so")
set(polly_rs_commands "${PROJECT_BINARY_DIR}/bin/polly-rs" "${PROJECT_BINARY_DIR}/bin/cargo-polly")

# It always runs: only Cargo knows what is out of date.
file(MAKE_DIRECTORY "${PROJECT_BINARY_DIR}/lib" "${PROJECT_BINARY_DIR}/bin")
add_custom_target(polly-rs ALL
  COMMAND ${polly_rs_cargo} build --locked --release
    --no-default-features --features llvm${polly_rs_llvm_major}
  COMMAND "${CMAKE_COMMAND}" -E copy_if_different "${cargo_target_dir}/release/libpolly_rs.so"
    "${cargo_target_dir}/release/libpolly_rs_gpu.so" "${PROJECT_BINARY_DIR}/lib"
  COMMAND "${CMAKE_COMMAND}" -E copy_if_different "${cargo_target_dir}/release/polly-rs"
    "${cargo_target_dir}/release/cargo-polly" "${PROJECT_BINARY_DIR}/bin"
  BYPRODUCTS "${polly_rs_plugin}" "${polly_rs_gpu_runtime}" ${polly_rs_commands}
  WORKING_DIRECTORY "${PROJECT_SOURCE_DIR}"
  COMMENT "Building polly-rs for LLVM ${polly_rs_llvm_major}"
  USES_TERMINAL VERBATIM)

add_library(PollyRs::Plugin MODULE IMPORTED GLOBAL)
set_target_properties(PollyRs::Plugin PROPERTIES
  IMPORTED_LOCATION "${polly_rs_plugin}"
  POLLY_RS_LLVM_MAJOR ${polly_rs_llvm_major})
add_dependencies(PollyRs::Plugin polly-rs)
