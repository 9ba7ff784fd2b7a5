parts += {
  'stabilize': {
    'sources': files(
      'infinities.cpp',
      'names/functions.cpp',
      'names/powers.cpp',
      'series/coefficients.cpp',
      'series/expansion.cpp',
      'series/limits.cpp',
      'series/patch.cpp',
      'series/polynomial.cpp',
      'series/sites.cpp',
      'spectra/matrix_function.cpp',
      'spectra/spectra.cpp',
      'stabilize.cpp',
      'tails/complements.cpp',
      'tails/ranges.cpp',
      'tails/reader.cpp',
      'tails/scaled.cpp',
      'tails/tails.cpp',
    ),
  },
}
