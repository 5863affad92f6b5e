sources = files(
  'backend/host/memory.cpp',
  'backend/opencl/device.cpp',
  'backend/opencl/discover.cpp',
  'backend/opencl/widening.cpp',
  'base/box.cpp',
  'base/error.cpp',
  'base/text.cpp',
  'base/ticket.cpp',
  'c/blas.cpp',
  'c/data.cpp',
  'c/handles.cpp',
  'c/solvers.cpp',
  'c/stencils.cpp',
  'c/tasks.cpp',
  'exec/executor.cpp',
  'exec/lanes.cpp',
  'exec/pipes.cpp',
  'exec/pool.cpp',
  'exec/trace_file.cpp',
  'exec/tracer.cpp',
  'exec/workers.cpp',
  'jit/batching.cpp',
  'jit/cuda_dialect.cpp',
  'jit/disk_cache.cpp',
  'jit/files.cpp',
  'jit/kernel_cache.cpp',
  'jit/signature.cpp',
  'jit/subset.cpp',
  'jit/tokens.cpp',
  'jit/translate.cpp',
  'ops/batched.cpp',
  'ops/blas/job.cpp',
  'ops/blas/level1.cpp',
  'ops/blas/plan.cpp',
  'ops/blas/plan_cpu.cpp',
  'ops/blas/plan_gpu.cpp',
  'ops/blas/products.cpp',
  'ops/blas/tiles.cpp',
  'ops/blas/triangular.cpp',
  'ops/blas/vendor.cpp',
  'ops/chain.cpp',
  'ops/cluster/cluster.cpp',
  'ops/cluster/devices.cpp',
  'ops/cluster/ranks.cpp',
  'ops/dense/blocked.cpp',
  'ops/dense/bundles.cpp',
  'ops/dense/calls.cpp',
  'ops/dense/job.cpp',
  'ops/dense/plan.cpp',
  'ops/dense/plan_rows.cpp',
  'ops/dense/plan_strips.cpp',
  'ops/host_views.cpp',
  'ops/plan.cpp',
  'ops/sparse/analysis.cpp',
  'ops/sparse/calls.cpp',
  'ops/sparse/fronts.cpp',
  'ops/sparse/matching.cpp',
  'ops/sparse/ordering.cpp',
  'ops/sparse/pattern.cpp',
  'ops/sparse/plan.cpp',
  'ops/sparse/schedule.cpp',
  'ops/stencil/apply.cpp',
  'ops/stencil/formula.cpp',
  'ops/stencil/grid.cpp',
  'ops/stencil/parse.cpp',
  'ops/stencil/plan.cpp',
  'ops/stencil/plan_cpu.cpp',
  'ops/stencil/plan_gpu.cpp',
  'ops/stencil/reduce.cpp',
  'ops/stencil/scanner.cpp',
  'ops/stencil/scheme.cpp',
  'ops/stencil/slabs.cpp',
  'ops/stencil/source.cpp',
  'ops/stencil/tasks.cpp',
  'runtime/checks.cpp',
  'runtime/commit.cpp',
  'runtime/context.cpp',
  'runtime/eviction.cpp',
  'runtime/homes.cpp',
  'runtime/host_data.cpp',
  'runtime/interop.cpp',
  'runtime/layouts.cpp',
  'runtime/loans.cpp',
  'runtime/memories.cpp',
  'runtime/moves.cpp',
  'runtime/partials.cpp',
  'runtime/placement.cpp',
  'runtime/ragged_shapes.cpp',
  'runtime/recording/bake.cpp',
  'runtime/recording/cells.cpp',
  'runtime/recording/itinerary.cpp',
  'runtime/recording/messages.cpp',
  'runtime/recording/partition.cpp',
  'runtime/recording/place.cpp',
  'runtime/recording/recorder.cpp',
  'runtime/recording/replay.cpp',
  'runtime/recording/schedule.cpp',
  'runtime/recording/segment.cpp',
  'runtime/runtime.cpp',
  'runtime/scattered.cpp',
  'runtime/selection.cpp',
  'runtime/settings.cpp',
  'runtime/submit.cpp',
  'runtime/task.cpp',
  'runtime/transfers.cpp',
  'runtime/user_kernel.cpp',
  'runtime/views.cpp',
  'track/tracker.cpp',
)

if cuda.found()
  sources += files('backend/cuda/compile.cpp', 'backend/cuda/cublas.cpp', 'backend/cuda/device.cpp')
else
  sources += files('backend/cuda/absent.cpp')
endif
sources += files(clblast.found() ? 'backend/opencl/clblast.cpp' : 'backend/opencl/clblast_absent.cpp')
sources += files(metis.found() ? 'runtime/recording/metis.cpp' : 'runtime/recording/metis_absent.cpp')

linked = [clblast, cuda, fmt, metis, opencl, threads]
settings = {
  'gnu_symbol_visibility': 'inlineshidden',
  'include_directories': [public_headers, private_headers],
  'override_options': {'cpp_std': 'c++23'},
}

# Tests link this, to reach what is not exported, and their mutants replace single objects in it.
# Without them, joining the sources halves the time to build.
is_joined = meson.is_subproject() or get_option('tests').disabled()
weft_objects = static_library(
  'weft-objects', sources, embedded_kernels,
  cpp_pch: 'pch/common.hpp',
  dependencies: [eigen, json, linked],
  pic: true,
  kwargs: settings + {
    'override_options': settings['override_options'] + {'unity': is_joined ? 'on' : 'off', 'unity_size': 14},
  },
)

exports = files('exports.map')
published = settings + {
  'install': not meson.is_subproject() or get_option('default_library') != 'static',
  'link_args': '-Wl,--version-script=' + exports[0].full_path(),
  'link_depends': exports,
  'soversion': '0.1',
  'version': meson.project_version(),
}
weft_lib = library(
  'weft',
  objects: weft_objects.extract_all_objects(recursive: false),
  dependencies: linked,
  link_language: 'cpp',
  kwargs: published,
)

# A library of its own, so that only programs that ask for it link MPI.
if mpi.found()
  weft_mpi_lib = library(
    'weft-mpi', 'backend/mpi/network.cpp',
    link_with: weft_lib,
    dependencies: [fmt, mpi, threads],
    kwargs: published,
  )
endif
