project(
  'weft', 'cpp',
  version: '0.1.0',
  meson_version: '>=1.13',
  default_options: {
    'b_ndebug': 'if-release',
    'buildtype': 'release',
    'cpp_std': 'c++23',
    'default_library': 'static',
    'pkgconfig.relocatable': true,
    'warning_level': '2',
  },
)

cpp = meson.get_compiler('cpp')
if cpp.get_id() == 'gcc' and cpp.version().version_compare('<16')
  error('weft needs GCC 16 or later, and this is', cpp.version())
endif
# Designated initialisers leave fields at their defaults on purpose.
add_project_arguments('-Wno-missing-field-initializers', language: 'cpp')

eigen = dependency('eigen3', version: '>=3.4', include_type: 'system')
fmt = dependency('fmt', version: '>=9')
json = dependency('nlohmann_json')
opencl = dependency('OpenCL')
cpp.has_header('CL/opencl.hpp', dependencies: opencl, required: true)
threads = dependency('threads')
cuda = dependency(
  'cuda', version: '>=12.8', modules: ['cublas', 'cudart', 'nvrtc'],
  required: get_option('cuda'), include_type: 'system',
)

clblast = dependency('clblast', required: get_option('clblast'), include_type: 'system')
metis = cpp.find_library('metis', has_headers: 'metis.h', required: get_option('metis'))
mpi = dependency('mpi', language: 'cpp', required: get_option('mpi'), include_type: 'system')

public_headers = include_directories('include')
private_headers = include_directories('src')

subdir('cl_kernels')
subdir('src')

weft_dep = declare_dependency(include_directories: public_headers, link_with: weft_lib)
meson.override_dependency('weft', weft_dep)
if mpi.found()
  weft_mpi_dep = declare_dependency(link_with: weft_mpi_lib, dependencies: [weft_dep, mpi])
  meson.override_dependency('weft-mpi', weft_mpi_dep)
endif

if not meson.is_subproject()
  weft_internals = declare_dependency(
    include_directories: [public_headers, private_headers],
    link_with: weft_objects,
    dependencies: [fmt, threads],
  )
  features = ['OpenCL']
  foreach name, feature : {'CUDA': cuda, 'CLBlast': clblast, 'METIS': metis, 'MPI': mpi}
    features += feature.found() ? [name] : []
  endforeach
  executable(
    'weft', 'src/cli/check.cpp', 'src/cli/main.cpp', 'src/cli/trials.cpp',
    cpp_args: [
      '-DWEFT_VERSION="@0@"'.format(meson.project_version()),
      '-DWEFT_COMPILER="@0@-@1@"'.format(cpp.get_id(), cpp.version()),
      '-DWEFT_FEATURES="@0@"'.format('+'.join(features)),
    ],
    dependencies: [weft_internals, dependency('CLI11')],
    install: true,
  )
  subdir('packaging')
  subdir('examples')
  subdir('tests')
  subdir('bench')
endif
