openblas = dependency('openblas', include_type: 'system')

# The text of the kernels that routines.cpp includes, for C export.
kernel_texts = []
foreach line : fs.read('routines.cpp').split('\n')
  if line.startswith('#include') and line.endswith('.c"')
    kernel_texts += fs.read(meson.project_source_root() / line.split('"')[1])
  endif
endforeach

parts += {
  'linalg': {'sources': files('expansions.cpp', 'routines.cpp'), 'dependencies': [openblas]},
}
