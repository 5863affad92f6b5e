png = dependency('libpng', required: get_option('examples'))
if not png.found()
  subdir_done()
endif

executable(
  'reaction_diffusion', 'demo/main.cpp', 'demo/model.cpp',
  dependencies: [weft_dep, fmt, png, dependency('CLI11')],
)
