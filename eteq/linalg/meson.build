openblas = dependency('openblas', include_type: 'system')

parts += {
  'linalg': {
    'sources': files('cofactor.cpp', 'coproduct.cpp', 'factors.cpp', 'symmetric.cpp'),
    'dependencies': [openblas],
  },
}
