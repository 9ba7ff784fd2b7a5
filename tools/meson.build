subdir('cmake')
foreach folder : ['derive', 'benchmark', 'fashion', 'gradbench', 'ipopt']
  if import('fs').exists(folder / 'meson.build')
    subdir(folder)
  endif
endforeach
