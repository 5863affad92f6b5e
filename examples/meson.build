examples = []
matrix_market = []
# The benchmark uses it too.
shell_model = static_library('shell_model', 'shell/mesh.cpp', 'shell/model.cpp', build_by_default: false)

# The tests and the benchmark use it too.
cholmod = cpp.find_library('cholmod', has_headers: 'suitesparse/cholmod.h', required: get_option('examples'))
if cholmod.found()
  matrix_market = declare_dependency(
    include_directories: '.',
    link_with: static_library(
      'matrix_market', 'solve_mtx/matrix_market.cpp', 'solve_mtx/strict_text.cpp',
      include_directories: public_headers,
      dependencies: [cholmod, fmt],
    ),
    dependencies: cholmod,
  )
  examples += executable('solve_mtx', 'solve_mtx/main.cpp', dependencies: [weft_dep, fmt, matrix_market])
endif

if mpi.found() and not get_option('examples').disabled()
  examples += executable('cluster_heat', 'cluster_heat.cpp', dependencies: [weft_mpi_dep, fmt, dependency('CLI11')])
endif

png = dependency('libpng', required: get_option('examples'))
if not png.found()
  subdir_done()
endif

examples += executable(
  'reaction_diffusion', 'demo/main.cpp', 'demo/model.cpp',
  dependencies: [weft_dep, fmt, png, dependency('CLI11')],
)
examples += executable(
  'shell_heat', 'shell/main.cpp',
  link_with: shell_model,
  dependencies: [weft_dep, fmt, png, dependency('CLI11')],
)
foreach name : ['heat', 'wave']
  examples += executable(name, name + '.cpp', dependencies: [weft_dep, fmt, png])
endforeach
foreach name : ['chain', 'equalisers', 'shared_table']
  examples += executable(name, name + '.cpp', dependencies: [weft_dep, fmt, threads])
endforeach
