examples = []
png = dependency('libpng', required: get_option('examples'))
if not png.found()
  subdir_done()
endif

examples += executable(
  'reaction_diffusion', 'demo/main.cpp', 'demo/model.cpp',
  dependencies: [weft_dep, fmt, png, dependency('CLI11')],
)
foreach name : ['chain', 'shared_table']
  examples += executable(name, name + '.cpp', dependencies: [weft_dep, fmt, threads])
endforeach
