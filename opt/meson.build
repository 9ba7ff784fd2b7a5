library_name = 'teq-opt'

foreach folder : ['rewrite', 'algebra', 'tensor', 'order']
  if import('fs').exists(folder / 'meson.build')
    subdir(folder)
  endif
endforeach
