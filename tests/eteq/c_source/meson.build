suites += {
  'c-source': {
    'sources': files('exported.cpp', 'helpers.cpp', 'text.cpp', 'values.cpp'),
    'dependencies': [dependency('dl')],
  },
}
