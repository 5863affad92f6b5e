wanted = get_option('tests')
lapacke = dependency('lapacke', required: wanted)
if not (lapacke.found() and cpp.has_header('doctest/doctest.h', required: wanted))
  subdir_done()
endif

quick_to_build = get_option('optimization') == '0' ? [] : ['optimization=1']

# What the mutants share with the tests.
model = static_library(
  'model',
  'model.cpp',
  '../src/cli/trials.cpp',
  'support/altered_device.cpp',
  'support/shuffled_device.cpp',
  'support/testing.cpp',
  dependencies: weft_internals,
  override_options: quick_to_build,
)

# Each is the model test with one source file in which one statement does nothing.
mutations = {
  'read_after_write': ['track/tracker.cpp', 'dependencies.inputs.add(holding.writer)'],
  'copy_after_write': ['track/tracker.cpp', '(source.is_copy .*).add(source.writer)'],
  'write_after_write': ['track/tracker.cpp', 'dependencies.order.add(holding.writer)'],
  'write_after_read': ['track/tracker.cpp', 'dependencies.order.add(holding.readers)'],
  'stale_replica': ['track/tracker.cpp', 'stale->readers.add(std::exchange(stale->writer, {}))'],
  'freed_memory': ['track/tracker.cpp', 'piece.get(replica).readers = work'],
  'between_lanes': ['exec/lanes.cpp', 'lanes_.lane..queue->wait_for(.passed.mark)'],
  'held_on_a_lane': ['exec/executor.cpp', 'if (must_wait(held, position)) return'],
  'held_on_a_promise': ['exec/executor.cpp', 'follow(.promise, {held, reads})'],
  'order_of_a_replay': ['runtime/recording/schedule.cpp', 'time.level = std::max(time.level, next_level)'],
  'partial_sums': ['runtime/submit.cpp', 'partials_.merge_before(uses, emit)'],
  'within_a_replay': ['runtime/recording/segment.cpp', 'group.after.push_back(earlier.other. - 1)'],
}
helpers = [
  shared_module('blas_shim', 'netlib/blas.cpp', dependencies: weft_dep, override_options: quick_to_build),
  shared_module('lapack_shim', 'netlib/lapack.cpp', dependencies: weft_dep, override_options: quick_to_build),
]
foreach name : ['exits_early', 'shared_context', 'widening']
  helpers += executable(name, 'programs' / name + '.cpp', dependencies: [weft_dep, opencl], override_options: quick_to_build)
endforeach
if mpi.found()
  helpers += executable('ranks', 'programs/ranks.cpp', dependencies: [weft_mpi_dep, fmt], override_options: quick_to_build)
endif
foreach name, mutation : mutations
  helpers += executable(
    'mutant_' + name,
    custom_target(
      input: '../src' / mutation[0],
      output: name + '.cpp',
      command: ['sed', 's/@0@;/;/'.format(mutation[1]), '@INPUT@'],
      capture: true,
    ),
    link_whole: model,
    link_args: '-Wl,--allow-multiple-definition',
    dependencies: weft_internals,
    override_options: ['optimization=0', 'warning_level=0'],
  )
endforeach

# For sanitize.sh.
executable(
  'runtime-tests', 'faults.cpp', 'graph.cpp', 'lending.cpp', 'replay.cpp', 'support/process.cpp',
  link_whole: model,
  dependencies: weft_internals,
  override_options: ['unity=on', 'unity_size=8'],
  build_by_default: false,
)
executable(
  'fuzz', 'programs/fuzz.cpp', 'support/process.cpp', 'support/shuffled_device.cpp',
  link_args: '-fsanitize=fuzzer',
  dependencies: weft_internals,
  build_by_default: false,
)

tests = executable(
  'weft-tests',
  'absurd.cpp',
  'blas.cpp',
  'c_api.cpp',
  'cache.cpp',
  'cholesky.cpp',
  'data.cpp',
  'faults.cpp',
  'gemm.cpp',
  'graph.cpp',
  'grids.cpp',
  'interop.cpp',
  'kernels.cpp',
  'layouts.cpp',
  'lending.cpp',
  'level1.cpp',
  'lu.cpp',
  'memory.cpp',
  'mesh.cpp',
  'mutants.cpp',
  'netlib.cpp',
  'packaging.cpp',
  'picks.cpp',
  'platforms.cpp',
  'programs.cpp',
  'providers.cpp',
  'qr.cpp',
  'replay.cpp',
  'sanitizers.cpp',
  'selection.cpp',
  'simulated.cpp',
  'solve.cpp',
  'sparse.cpp',
  'spread.cpp',
  'status.cpp',
  'stencil.cpp',
  'support/process.cpp',
  'trace.cpp',
  'update.cpp',
  cholmod.found() ? ['matrices.cpp'] : [],
  cuda.found() ? ['nvrtc.cpp'] : [],
  mpi.found() ? ['mpi.cpp'] : [],
  cpp_args: [
    '-DMUTANTS="@0@"'.format(' '.join(mutations.keys())),
    '-DSOURCE_ROOT="@0@"'.format(meson.project_source_root()),
    clblast.found() ? '-DHAVE_CLBLAST' : [],
    cuda.found() ? '-DHAVE_CUDA' : [],
    metis.found() ? '-DHAVE_METIS' : [],
  ],
  cpp_pch: '../src/pch/common.hpp',
  link_whole: model,
  dependencies: [weft_internals, clblast, cuda, json, lapacke, matrix_market, opencl],
  override_options: quick_to_build + ['unity=on', 'unity_size=8'],
)
alias_target('testing', tests, weft_lib, helpers, examples)
test('weft', tests, depends: [helpers, examples], timeout: 1800)
