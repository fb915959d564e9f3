# The check-polly targets and the tests of ctest, which run the same commands.

enable_testing()

function(_polly_rs_check name)
  add_custom_target(${name} COMMAND ${polly_rs_cargo} ${ARGN}
    WORKING_DIRECTORY "${PROJECT_SOURCE_DIR}" USES_TERMINAL VERBATIM)
  add_dependencies(${name} polly-rs)
  add_test(NAME ${name} COMMAND ${polly_rs_cargo} ${ARGN} WORKING_DIRECTORY "${PROJECT_SOURCE_DIR}")
endfunction()

set(xtask xtask test --plugin "${polly_rs_plugin}" --llvm-bin "${polly_rs_llvm_bin}")
_polly_rs_check(check-polly-tests ${xtask} --only lit,programs)
_polly_rs_check(check-polly-unittests ${xtask} --only unit)
_polly_rs_check(check-polly-isl test --locked --release --package isl --package isl-sys)

# The unit tests include those of the isl bindings.
add_custom_target(check-polly)
add_dependencies(check-polly check-polly-tests check-polly-unittests)
