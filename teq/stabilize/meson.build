parts += {
  'stabilize': {
    'sources': files('exponentials.cpp', 'functions.cpp', 'powers.cpp', 'stabilize.cpp'),
  },
}
