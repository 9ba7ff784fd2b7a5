library_name = 'teq-ir'
description = 'Tensor expressions and their symbolic derivatives'

foreach folder : ['ir', 'ops', 'build', 'graph', 'calculus', 'language', 'print']
  if import('fs').exists(folder / 'meson.build')
    subdir(folder)
  endif
endforeach
