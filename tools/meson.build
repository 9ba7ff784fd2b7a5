subdir('cmake')
foreach folder : ['derive', 'benchmark']
  if import('fs').exists(folder / 'meson.build')
    subdir(folder)
  endif
endforeach
