project(
  'weft', 'cpp',
  version: '0.1.0',
  meson_version: '>=1.0.1',
  default_options: ['cpp_std=c++20', 'buildtype=release', 'warning_level=2', 'default_library=static'],
)

cpp = meson.get_compiler('cpp')
# Designated initialisers leave fields at their defaults on purpose.
add_project_arguments('-Wno-missing-field-initializers', language: 'cpp')
if cpp.get_id() == 'gcc'
  # These misfire inside fmt 9 and std::string at -O3.
  add_project_arguments('-Wno-stringop-overflow', '-Wno-restrict', language: 'cpp')
endif

eigen = dependency('eigen3', version: '>=3.4', include_type: 'system')
fmt = dependency('fmt', version: '>=9')
json = dependency('nlohmann_json')
opencl = dependency('OpenCL')
threads = dependency('threads')
cuda = dependency(
  'cuda', version: '>=12.8', modules: ['cublas', 'cudart', 'nvrtc'],
  required: get_option('cuda'), include_type: 'system',
)

clblast = dependency('clblast', required: get_option('clblast'), include_type: 'system')
metis = cpp.find_library('metis', has_headers: 'metis.h', required: get_option('metis'))

public_headers = include_directories('include')
private_headers = include_directories('src')

subdir('cl_kernels')
subdir('src')

weft_dep = declare_dependency(include_directories: public_headers, link_with: weft_lib)
meson.override_dependency('weft', weft_dep)

if not meson.is_subproject()
  executable(
    'weft', 'src/cli/main.cpp',
    cpp_args: '-DWEFT_VERSION="@0@"'.format(meson.project_version()),
    dependencies: [weft_dep, fmt, dependency('CLI11')],
    install: true,
  )
  subdir('examples')
  subdir('tests')
  subdir('bench')
endif
