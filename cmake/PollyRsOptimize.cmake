# polly_rs_optimize(<target> [OPTIONS <option>...])
#
# Compiles the target's C, C++ and Fortran with polly-rs. An option is one of the plugin's, such as
# -polly-parallel.

include_guard(GLOBAL)
cmake_policy(VERSION 3.21...3.31)

function(polly_rs_optimize target)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" OPTIONS)
  if(DEFINED arg_UNPARSED_ARGUMENTS)
    message(FATAL_ERROR "polly_rs_optimize: unexpected '${arg_UNPARSED_ARGUMENTS}'. "
      "The form is polly_rs_optimize(<target> [OPTIONS <option>...]).")
  endif()
  if(NOT TARGET "${target}")
    message(FATAL_ERROR "polly_rs_optimize: there is no target '${target}' yet.")
  endif()
  get_target_property(type ${target} TYPE)
  get_target_property(imported ${target} IMPORTED)
  if(imported OR type MATCHES "^(INTERFACE_LIBRARY|UTILITY)$")
    message(FATAL_ERROR "polly_rs_optimize: '${target}' compiles nothing. Name a target that does.")
  endif()
  foreach(option IN LISTS arg_OPTIONS)
    if(NOT option MATCHES "^--?polly")
      message(FATAL_ERROR "polly_rs_optimize: '${option}' is not an option of polly-rs. "
        "Write it as in -polly-parallel, without -mllvm.")
    endif()
  endforeach()

  set_property(TARGET ${target} APPEND PROPERTY _POLLY_RS_OPTIONS ${arg_OPTIONS})
  get_target_property(called_before ${target} _POLLY_RS)
  if(NOT called_before)
    set_property(TARGET ${target} PROPERTY _POLLY_RS ON)
    # Sources, languages and flags may still be added after this call.
    cmake_language(EVAL CODE "cmake_language(DEFER CALL _polly_rs_apply [[${target}]])")
  endif()
endfunction()

function(_polly_rs_apply target)
  get_target_property(plugin PollyRs::Plugin IMPORTED_LOCATION)
  get_target_property(major PollyRs::Plugin POLLY_RS_LLVM_MAJOR)
  get_property(options TARGET ${target} PROPERTY _POLLY_RS_OPTIONS)
  _polly_rs_check_compilers(languages)
  _polly_rs_gather_flags(flags)

  add_dependencies(${target} PollyRs::Plugin)
  foreach(language IN LISTS languages)
    _polly_rs_add_compile_flags(${language})
  endforeach()
  _polly_rs_link_threads()
  _polly_rs_load_in_linker()

  get_property(multi_config GLOBAL PROPERTY GENERATOR_IS_MULTI_CONFIG)
  if(NOT multi_config AND NOT CMAKE_BUILD_TYPE AND NOT flags MATCHES "-O([2-9]|fast)")
    message(WARNING "polly_rs_optimize: polly-rs will do nothing for '${target}' without -O2 or -O3. "
      "Pass -DCMAKE_BUILD_TYPE=Release.")
  endif()
endfunction()

# The functions below read the variables of _polly_rs_apply.

# Gives the languages whose compilers can load the plugin, and stops if the target needs another.
function(_polly_rs_check_compilers result)
  set(matching "")
  foreach(language C CXX Fortran)
    set(id "${CMAKE_${language}_COMPILER_ID}")
    set(version "${CMAKE_${language}_COMPILER_VERSION}")
    if(id MATCHES "^(Clang|LLVMFlang)$" AND version MATCHES "^${major}\\.")
      list(APPEND matching ${language})
      continue()
    endif()
    _polly_rs_has_sources(used ${language})
    if(used)
      set(C_name clang)
      set(CXX_name clang++)
      set(Fortran_name flang)
      message(FATAL_ERROR "polly_rs_optimize: the plugin was built for LLVM ${major}, but the "
        "${language} compiler of '${target}' is ${id} ${version}. Configure a new build directory "
        "with -DCMAKE_${language}_COMPILER=${${language}_name}-${major}, or use a polly-rs built "
        "for your compiler's LLVM.")
    endif()
  endforeach()
  if(NOT matching)
    message(FATAL_ERROR "polly_rs_optimize: '${target}' needs clang or flang ${major}.")
  endif()
  set(${result} ${matching} PARENT_SCOPE)
endfunction()

function(_polly_rs_has_sources result language)
  set(${result} FALSE PARENT_SCOPE)
  get_property(sources TARGET ${target} PROPERTY SOURCES)
  foreach(source IN LISTS sources)
    # The > ends a generator expression.
    if(source MATCHES "\\.([^./>]+)>*$" AND CMAKE_MATCH_1 IN_LIST CMAKE_${language}_SOURCE_FILE_EXTENSIONS)
      set(${result} TRUE PARENT_SCOPE)
    endif()
  endforeach()
endfunction()

# The compile and link flags that can be seen before generation, as one string.
function(_polly_rs_gather_flags result)
  string(TOUPPER "${CMAKE_BUILD_TYPE}" config)
  get_target_property(type ${target} TYPE)
  string(REGEX REPLACE "CUTABLE$|_LIBRARY$" "" kind ${type})
  set(flags "")
  foreach(name IN LISTS languages ITEMS ${kind}_LINKER)
    string(APPEND flags " ${CMAKE_${name}_FLAGS} ${CMAKE_${name}_FLAGS_${config}}")
  endforeach()
  foreach(property COMPILE_OPTIONS COMPILE_FLAGS LINK_OPTIONS LINK_FLAGS)
    get_property(values TARGET ${target} PROPERTY ${property})
    list(JOIN values " " values)
    string(APPEND flags " ${values}")
  endforeach()
  set(${result} "${flags}" PARENT_SCOPE)
endfunction()

function(_polly_rs_add_compile_flags language)
  # Loading it as a front-end plugin too comes before -mllvm is read, and ccache tracks that file.
  if(language STREQUAL "Fortran")
    set(added "SHELL:-Xflang -load -Xflang \"${plugin}\"")
  else()
    set(added "-fplugin=${plugin}")
  endif()
  list(APPEND added "-fpass-plugin=${plugin}")
  if(options)
    # One group, as CMake would drop a repeated -mllvm or a repeated option.
    list(TRANSFORM options REPLACE "([^-A-Za-z0-9=_])" "\\\\\\1")
    list(JOIN options " -mllvm " group)
    string(REPLACE ">" "$<ANGLE-R>" group "${group}")
    list(APPEND added "SHELL:-mllvm ${group}")
  endif()
  foreach(flag IN LISTS added)
    target_compile_options(${target} PRIVATE "$<$<COMPILE_LANGUAGE:${language}>:${flag}>")
  endforeach()
endfunction()

function(_polly_rs_link_threads)
  set(parallel FALSE)
  foreach(option IN LISTS options)
    if(option MATCHES "^--?polly-parallel(=(.*))?$")
      string(COMPARE EQUAL "${CMAKE_MATCH_2}" "" parallel)
      if(CMAKE_MATCH_2)
        set(parallel TRUE)
      endif()
    endif()
  endforeach()
  if(NOT parallel)
    return()
  endif()
  # Not -lgomp: a program that has OpenMP of its own would get two runtimes.
  set_property(TARGET ${target} APPEND PROPERTY LINK_LIBRARIES -fopenmp)
  get_target_property(type ${target} TYPE)
  if(type MATCHES "^(STATIC|OBJECT)_LIBRARY$")
    set_property(TARGET ${target} APPEND PROPERTY INTERFACE_LINK_LIBRARIES -fopenmp)
  endif()
endfunction()

# Under LTO the compile step optimizes what one file shows. lld can add the nests that appear only
# once a function from another file is inlined.
function(_polly_rs_load_in_linker)
  string(TOUPPER "${CMAKE_BUILD_TYPE}" config)
  get_target_property(type ${target} TYPE)
  get_target_property(lto ${target} INTERPROCEDURAL_OPTIMIZATION)
  get_target_property(config_lto ${target} INTERPROCEDURAL_OPTIMIZATION_${config})
  if(type MATCHES "^(STATIC|OBJECT)_LIBRARY$" OR NOT (lto OR config_lto OR flags MATCHES " -flto"))
    return()
  endif()

  # Only C and C++ have a launcher, which the options need.
  list(REMOVE_ITEM languages Fortran)
  _polly_rs_has_sources(fortran Fortran)
  set(linker "")
  if(languages AND NOT fortran)
    list(GET languages 0 language)
    string(REGEX MATCHALL "(-fuse-ld|--ld-path)=[^ >]+" choice "${flags}")
    get_target_property(linker_type ${target} LINKER_TYPE)
    if(linker_type STREQUAL "LLD")
      list(APPEND choice -fuse-ld=lld)
    endif()
    execute_process(COMMAND "${CMAKE_${language}_COMPILER}" ${choice} -Wl,--version
      OUTPUT_VARIABLE linker ERROR_QUIET)
  endif()
  # Before LLVM 21, the link step of full LTO reaches none of our extension points.
  if(NOT linker MATCHES "LLD ${major}\\." OR (major LESS 21 AND flags MATCHES "-flto(=full)?( |>|$)"))
    message(STATUS "polly-rs: '${target}' is optimized one file at a time. Nests that span files "
      "need a C or C++ target linked by lld ${major} (-fuse-ld=lld), and ThinLTO before LLVM 21.")
    return()
  endif()

  list(JOIN languages "," linked_as)
  target_link_options(${target} PRIVATE
    "$<$<LINK_LANGUAGE:${linked_as}>:SHELL:-Xlinker \"--load-pass-plugin=${plugin}\">")
  if(options)
    # lld reads -mllvm before it loads a plugin.
    list(TRANSFORM options REPLACE "'" "'\"'\"'")
    list(JOIN options "' '" words)
    foreach(language IN LISTS languages)
      get_property(launcher TARGET ${target} PROPERTY ${language}_LINKER_LAUNCHER)
      set_property(TARGET ${target} PROPERTY ${language}_LINKER_LAUNCHER
        "${CMAKE_COMMAND}" -E env "POLLY_RS_OPTIONS='${words}'" ${launcher})
    endforeach()
  endif()
endfunction()
