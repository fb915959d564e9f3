# Chooses the LLVM to build against. bindings/llvm/build/search.rs looks in the same places.

set(polly_rs_supported 22 21 20 19 18)

# Sets polly_rs_llvm_major, polly_rs_llvm_dir and polly_rs_llvm_bin. `required` is a major version,
# or empty for any.
function(polly_rs_find_llvm required)
  if(NOT CMAKE_HOST_SYSTEM_NAME STREQUAL "Linux")
    message(FATAL_ERROR "polly-rs: the plugin builds and loads only on Linux.")
  endif()
  if(LLVM_DIR)
    _polly_rs_named_llvm("${LLVM_DIR}")
    set(how "named by LLVM_DIR")
  elseif(NOT "$ENV{LLVM_DIR}" STREQUAL "")
    _polly_rs_named_llvm("$ENV{LLVM_DIR}")
    set(how "named by LLVM_DIR in the environment")
  else()
    _polly_rs_search_llvm("${required}")
  endif()
  if(required AND NOT major EQUAL required)
    message(FATAL_ERROR "polly-rs: LLVM_DIR is LLVM ${major}, but the compiler has LLVM ${required}. "
      "Set LLVM_DIR to LLVM ${required}, or unset it.")
  endif()

  set(LLVM_DIR "${directory}")
  find_package(LLVM CONFIG REQUIRED NO_DEFAULT_PATH)
  if(NOT (LLVM_ENABLE_PLUGINS OR LLVM_LINK_LLVM_DYLIB OR LLVM_ENABLE_SHARED_LIBS))
    message(FATAL_ERROR "polly-rs: the LLVM in ${directory} cannot load plugins. "
      "Rebuild it with -DLLVM_ENABLE_PLUGINS=ON, or set LLVM_DIR to another.")
  endif()
  message(STATUS "polly-rs: using LLVM ${LLVM_PACKAGE_VERSION} in ${directory} (${how})")
  if(PROJECT_IS_TOP_LEVEL)
    # The build may configure again, from another environment.
    set(LLVM_DIR "${directory}" CACHE PATH "The directory of LLVMConfig.cmake")
  endif()
  set(polly_rs_llvm_major ${major} PARENT_SCOPE)
  set(polly_rs_llvm_dir "${directory}" PARENT_SCOPE)
  set(polly_rs_llvm_bin "${LLVM_TOOLS_BINARY_DIR}" PARENT_SCOPE)
endfunction()

# The LLVM version of the compiler of the project that includes this one, if there is one.
function(polly_rs_parent_llvm_major result)
  set(${result} "" PARENT_SCOPE)
  foreach(language C CXX Fortran)
    if(CMAKE_${language}_COMPILER_ID MATCHES "^(Clang|LLVMFlang)$")
      string(REGEX MATCH "^[0-9]+" major "${CMAKE_${language}_COMPILER_VERSION}")
      if(NOT major IN_LIST polly_rs_supported)
        message(FATAL_ERROR "polly-rs: ${CMAKE_${language}_COMPILER} has LLVM ${major}, which is not "
          "supported. Use a compiler from LLVM 18 to 22.")
      endif()
      set(${result} ${major} PARENT_SCOPE)
      return()
    endif()
  endforeach()
endfunction()

# Sets `directory` and `major`, or stops.
macro(_polly_rs_named_llvm place)
  _polly_rs_llvm_at("${place}")
  if(NOT major)
    message(FATAL_ERROR "polly-rs: LLVM_DIR=${place} has no LLVMConfig.cmake. "
      "Set it to what `llvm-config --cmakedir` prints.")
  elseif(NOT major IN_LIST polly_rs_supported)
    message(FATAL_ERROR "polly-rs: LLVM_DIR=${place} is LLVM ${major}, which is not supported. "
      "Set it to one of LLVM 18 to 22.")
  endif()
endmacro()

# Sets `directory`, `major` and `how`, or stops.
function(_polly_rs_search_llvm required)
  set(wanted ${polly_rs_supported})
  set(reason "the newest supported version")
  if(required)
    set(wanted ${required})
    set(reason "the compiler's version")
  endif()

  cmake_path(CONVERT "$ENV{CMAKE_PREFIX_PATH}" TO_CMAKE_PATH_LIST prefixes)
  foreach(prefix IN LISTS CMAKE_PREFIX_PATH prefixes)
    _polly_rs_take_if_wanted("${prefix}" "${wanted}" "found in CMAKE_PREFIX_PATH")
  endforeach()

  cmake_path(CONVERT "$ENV{PATH}" TO_CMAKE_PATH_LIST path)
  foreach(version IN LISTS wanted)
    foreach(bin IN LISTS path)
      foreach(tool "${bin}/llvm-config-${version}" "${bin}/llvm-config")
        if(EXISTS "${tool}")
          execute_process(COMMAND "${tool}" --cmakedir
            OUTPUT_VARIABLE place OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
          _polly_rs_take_if_wanted("${place}" ${version} "${reason}, found by ${tool}")
        endif()
      endforeach()
    endforeach()
    foreach(start /usr/lib/llvm- /usr/lib/llvm /usr/lib64/llvm /usr/lib/llvm/)
      _polly_rs_take_if_wanted(${start}${version} ${version} "${reason}, found in a customary place")
    endforeach()
  endforeach()

  list(JOIN wanted ", " versions)
  list(GET wanted 0 newest)
  message(FATAL_ERROR "polly-rs: no LLVM of version ${versions} was found. Install one "
    "(llvm-${newest}-dev on Debian), or pass -DLLVM_DIR=<prefix>/lib/cmake/llvm.")
endfunction()

# Returns from the calling function if it does.
macro(_polly_rs_take_if_wanted place versions why)
  _polly_rs_llvm_at("${place}")
  set(acceptable ${versions})
  if(major IN_LIST acceptable)
    set(directory "${directory}" PARENT_SCOPE)
    set(major ${major} PARENT_SCOPE)
    set(how "${why}" PARENT_SCOPE)
    return()
  endif()
endmacro()

# Sets `directory` and `major`, without loading the package: only one can ever be loaded, and its
# version file accepts no range.
function(_polly_rs_llvm_at place)
  set(major 0 PARENT_SCOPE)
  foreach(below . lib/cmake/llvm lib64/cmake/llvm)
    file(REAL_PATH "${place}/${below}" directory BASE_DIRECTORY "${CMAKE_BINARY_DIR}")
    if(EXISTS "${directory}/LLVMConfig.cmake")
      file(STRINGS "${directory}/LLVMConfig.cmake" line REGEX "^set\\(LLVM_VERSION_MAJOR ")
      string(REGEX MATCH "[0-9]+" major "${line}")
      set(major "${major}" PARENT_SCOPE)
      set(directory "${directory}" PARENT_SCOPE)
      return()
    endif()
  endforeach()
endfunction()
