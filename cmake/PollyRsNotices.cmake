# A script: writes OUTPUT, the third-party notices with the licence of each package that is compiled in.
# It runs in the source tree, and takes CARGO and FEATURE.

cmake_minimum_required(VERSION 3.21...3.31)

execute_process(COMMAND "${CARGO}" tree --locked --edges normal,no-proc-macro --prefix none
  --no-default-features --features ${FEATURE} OUTPUT_VARIABLE tree COMMAND_ERROR_IS_FATAL ANY)
execute_process(COMMAND "${CARGO}" metadata --locked --format-version 1
  --no-default-features --features ${FEATURE} OUTPUT_VARIABLE metadata COMMAND_ERROR_IS_FATAL ANY)
string(REGEX MATCHALL "\"manifest_path\":\"[^\"]+" manifests "${metadata}")
file(READ THIRD-PARTY-NOTICES.md notices)

function(add_notice title file)
  file(READ "${file}" text)
  set(notices "${notices}\n## ${title}\n\n```text\n${text}\n```\n" PARENT_SCOPE)
endfunction()

foreach(manifest IN LISTS manifests)
  string(REGEX REPLACE "^\"manifest_path\":\"(.*)/Cargo.toml$" "\\1" folder "${manifest}")
  file(STRINGS "${folder}/Cargo.toml" head REGEX "^(name|version) = " LIMIT_COUNT 2)
  string(REGEX REPLACE "name = \"(.*)\";version = \"(.*)\"" "\\1 v\\2" package "${head}")
  string(FIND "${tree}" "\n${package}" position)
  if(package MATCHES "^isl-rs ")
    add_notice(isl "${folder}/isl/LICENSE")
    add_notice(imath "${folder}/isl/imath/LICENSE")
  elseif(position GREATER -1 AND package MATCHES " v[0-9]")
    # Where a package offers a choice, we take MIT.
    file(GLOB licences "${folder}/LICENSE" "${folder}/LICENSE-MIT")
    file(STRINGS "${folder}/Cargo.toml" terms REGEX "^(license|repository) = ")
    if(licences)
      list(POP_BACK licences licence)
      add_notice("${package}" "${licence}")
    elseif(terms MATCHES "^license = \"([^\"]+)\";repository = \"([^\"]+)\"$")
      string(APPEND notices "\n## ${package}\n\nIts package names the licence ${CMAKE_MATCH_1}, "
        "and holds no text of it: see ${CMAKE_MATCH_2}.\n")
    else()
      message(FATAL_ERROR "polly-rs: found no licence of ${package} in ${folder}.")
    endif()
  endif()
endforeach()
file(WRITE "${OUTPUT}" "${notices}")
