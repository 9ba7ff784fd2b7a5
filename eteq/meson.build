library_name = 'teq'

foreach folder : ['tensor', 'linalg', 'reference', 'io', 'compiler']
  if import('fs').exists(folder / 'meson.build')
    subdir(folder)
  endif
endforeach
