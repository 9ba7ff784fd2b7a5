library_name = 'teq-opt'
description = 'The simplifier of teq'

foreach folder : ['rewrite', 'algebra', 'tensor', 'order']
  if import('fs').exists(folder / 'meson.build')
    subdir(folder)
  endif
endforeach
