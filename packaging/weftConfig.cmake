# Gives weft::weft, and for the component mpi also weft::mpi, from the pkg-config files beside it.
if(CMAKE_VERSION VERSION_LESS 4.4)
  set(weft_FOUND FALSE)
  set(weft_NOT_FOUND_MESSAGE "weft needs CMake 4.4 or later")
  return()
endif()

include(CMakeFindDependencyMacro)
find_dependency(PkgConfig)

# cmake_pkg_config does not know ${pcfiledir}, which makes the files relocatable.
function(_weft_import target package)
  if(TARGET ${target})
    return()
  endif()
  set(users_path "$ENV{PKG_CONFIG_PATH}")
  set(ENV{PKG_CONFIG_PATH} "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/../../pkgconfig:${users_path}")
  pkg_check_modules(${package} REQUIRED QUIET IMPORTED_TARGET NO_CMAKE_PATH NO_CMAKE_ENVIRONMENT_PATH ${package})
  set(ENV{PKG_CONFIG_PATH} "${users_path}")
  add_library(${target} INTERFACE IMPORTED)
  target_link_libraries(${target} INTERFACE PkgConfig::${package} ${ARGN})
endfunction()

_weft_import(weft::weft weft)
if(mpi IN_LIST weft_FIND_COMPONENTS)
  find_dependency(MPI COMPONENTS CXX)
  _weft_import(weft::mpi weft-mpi weft::weft MPI::MPI_CXX)
endif()
