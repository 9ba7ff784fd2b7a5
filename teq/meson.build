library_name = 'teq-ir'

foreach folder : ['ir', 'ops', 'build', 'graph', 'calculus', 'language', 'print']
  if import('fs').exists(folder / 'meson.build')
    subdir(folder)
  endif
endforeach
