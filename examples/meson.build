examples = []
# The benchmark uses it too.
shell_model = static_library('shell_model', 'shell/mesh.cpp', 'shell/model.cpp', build_by_default: false)

png = dependency('libpng', required: get_option('examples'))
if not png.found()
  subdir_done()
endif

examples += executable(
  'reaction_diffusion', 'demo/main.cpp', 'demo/model.cpp',
  dependencies: [weft_dep, fmt, png, dependency('CLI11')],
)
examples += executable(
  'shell_heat', 'shell/main.cpp',
  link_with: shell_model,
  dependencies: [weft_dep, fmt, png, dependency('CLI11')],
)
foreach name : ['chain', 'shared_table']
  examples += executable(name, name + '.cpp', dependencies: [weft_dep, fmt, threads])
endforeach
