wanted = get_option('tests')
lapacke = dependency('lapacke', required: wanted)
if not (lapacke.found() and cpp.has_header('doctest/doctest.h', required: wanted))
  subdir_done()
endif

quick_to_build = ['optimization=1']
shared_module('netlib_shim', 'netlib/shim.cpp', dependencies: weft_dep, override_options: quick_to_build)
executable('exits_early', 'programs/exits_early.cpp', dependencies: weft_dep, override_options: quick_to_build)

tests = executable(
  'weft-tests',
  'cache.cpp',
  'data.cpp',
  'gemm.cpp',
  'kernels.cpp',
  'lu.cpp',
  'netlib.cpp',
  'programs.cpp',
  'selection.cpp',
  'solve.cpp',
  'status.cpp',
  'stencil.cpp',
  'support/altered_device.cpp',
  'support/process.cpp',
  'support/testing.cpp',
  cpp_args: cuda.found() ? '-DHAVE_CUDA' : [],
  include_directories: private_headers,
  dependencies: [weft_dep, fmt, lapacke, threads],
  override_options: quick_to_build,
)
test('weft', tests, timeout: 1800)
