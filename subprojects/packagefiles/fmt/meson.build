project('fmt', version: '12.2.0')

headers = include_directories('include', is_system: true)
meson.override_dependency(
  'fmt', declare_dependency(include_directories: headers, compile_args: '-DFMT_HEADER_ONLY'),
)
