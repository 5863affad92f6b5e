sources = files(
  'backend/host/memory.cpp',
  'backend/opencl/device.cpp',
  'backend/opencl/discover.cpp',
  'base/box.cpp',
  'base/error.cpp',
  'base/text.cpp',
  'base/ticket.cpp',
  'exec/executor.cpp',
  'exec/lanes.cpp',
  'exec/pool.cpp',
  'exec/workers.cpp',
  'jit/cuda_dialect.cpp',
  'jit/disk_cache.cpp',
  'jit/files.cpp',
  'jit/kernel_cache.cpp',
  'jit/signature.cpp',
  'jit/subset.cpp',
  'jit/tokens.cpp',
  'jit/translate.cpp',
  'ops/batched.cpp',
  'ops/blas/gemm.cpp',
  'ops/blas/gemm_plan.cpp',
  'ops/dense/lu.cpp',
  'ops/dense/plan.cpp',
  'ops/plan.cpp',
  'ops/stencil/apply.cpp',
  'ops/stencil/grid.cpp',
  'ops/stencil/plan.cpp',
  'runtime/checks.cpp',
  'runtime/context.cpp',
  'runtime/host_data.cpp',
  'runtime/memories.cpp',
  'runtime/placement.cpp',
  'runtime/runtime.cpp',
  'runtime/selection.cpp',
  'runtime/submit.cpp',
  'runtime/user_kernel.cpp',
  'runtime/views.cpp',
  'track/tracker.cpp',
)

if cuda.found()
  sources += files('backend/cuda/compile.cpp', 'backend/cuda/device.cpp')
else
  sources += files('backend/cuda/absent.cpp')
endif

weft_lib = library(
  'weft', sources, embedded_kernels,
  include_directories: [public_headers, private_headers],
  dependencies: [cuda, fmt, opencl, threads],
  override_options: ['cpp_std=c++20'],
  install: not meson.is_subproject(),
)
