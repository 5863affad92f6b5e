install_subdir('../include/weft', install_dir: get_option('includedir'))

# A C or Fortran program links a static weft with its own compiler.
runtime = get_option('default_library') == 'static' ? 'libraries' : 'libraries_private'
pkgconfig = import('pkgconfig')
pkgconfig.generate(
  weft_lib,
  description: 'Batched linear algebra and stencils on all of a machine\'s devices',
  kwargs: {runtime: ['-lstdc++', '-lm']},
)
if mpi.found()
  pkgconfig.generate(weft_mpi_lib, description: 'weft over the ranks of an MPI job', requires: weft_lib)
endif

cmake_folder = get_option('libdir') / 'cmake' / 'weft'
install_data('weftConfig.cmake', install_dir: cmake_folder)
import('cmake').write_basic_package_version_file(
  name: 'weft', version: meson.project_version(), compatibility: 'SameMinorVersion',
  install_dir: cmake_folder,
)
