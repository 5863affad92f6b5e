project('fmt', 'cpp', version: '12.2.0', default_options: ['cpp_std=c++23'])

headers = include_directories('include', is_system: true)
fmt_dep = declare_dependency(
  include_directories: headers,
  link_with: static_library('fmt', 'src/format.cc', include_directories: headers),
)
meson.override_dependency('fmt', fmt_dep)
