project('eigen', version: '5.0.1')

headers = include_directories('.', is_system: true)
meson.override_dependency('eigen3', declare_dependency(include_directories: headers))
