subdir('cmake')
foreach folder : ['derive', 'benchmark', 'fashion']
  if import('fs').exists(folder / 'meson.build')
    subdir(folder)
  endif
endforeach
