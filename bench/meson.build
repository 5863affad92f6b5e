wanted = get_option('bench')
needed = [
  eigen,
  dependency('lapacke', required: wanted),
  json,
  dependency('openblas', required: wanted, include_type: 'system'),
  dependency('openmp', required: wanted),
]
foreach one : needed
  if not one.found()
    subdir_done()
  endif
endforeach

headers = [public_headers, private_headers, include_directories('.', '../examples', '../tests')]
xsmm = cpp.find_library('xsmm', has_headers: 'libxsmm.h', required: false)
spqr = cpp.find_library('spqr', has_headers: 'suitesparse/SuiteSparseQR.hpp', required: wanted)
if not spqr.found()
  subdir_done()
endif
cpu_peers = static_library(
  'cpu_peers', 'peers/cpu.cpp', 'peers/eigen.cpp', 'peers/sparse_cpu.cpp',
  cpp_args: ['-march=native', '-DNDEBUG', '-DEIGEN_DONT_PARALLELIZE', xsmm.found() ? '-DHAVE_LIBXSMM' : []],
  include_directories: headers,
  dependencies: [cholmod, spqr, xsmm, needed],
)

sources = files(
  'calls.cpp',
  'case.cpp',
  'graph.cpp',
  'main.cpp',
  'peers/raw_opencl.cpp',
  'placement.cpp',
  'problem.cpp',
  'race.cpp',
  'rates.cpp',
  'recorded.cpp',
  'report.cpp',
  'shell.cpp',
  'sparse.cpp',
  'weft_contender.cpp',
)
peers = []
if cuda.found()
  sources += files('peers/nvidia.cpp', 'peers/raw_cuda.cpp', 'peers/sparse_nvidia.cpp')
  peers += declare_dependency(
    compile_args: ['-DHAVE_CUBLAS', '-DDISABLE_CUSOLVER_DEPRECATED'],
    dependencies: dependency('cuda', modules: ['cublas', 'cusolver', 'cusparse'], include_type: 'system'),
  )
endif

if clblast.found()
  sources += files('peers/clblast.cpp')
  peers += declare_dependency(compile_args: '-DHAVE_CLBLAST', dependencies: clblast)
endif
starpu = dependency('starpu-1.3', 'starpu-1.4', required: false, include_type: 'system')
if starpu.found()
  sources += files('peers/starpu.cpp', 'peers/starpu_mesh.cpp')
  peers += declare_dependency(compile_args: '-DHAVE_STARPU', dependencies: starpu)
endif

executable(
  'weft-bench', sources,
  cpp_pch: '../src/pch/common.hpp',
  include_directories: headers,
  link_with: [cpu_peers, shell_model],
  dependencies: [weft_internals, opencl, dependency('CLI11'), dependency('dl'), matrix_market, xsmm, needed, peers],
)
