parts += {
  'io': {
    'sources': files('csv.cpp', 'file.cpp', 'npy.cpp', 'npz.cpp', 'packed.cpp', 'read_tensor.cpp', 'records.cpp', 'text.cpp'),
    'dependencies': [dependency('libzip', include_type: 'system')],
  },
}
