fuzz_targets = static_library(
  'fuzz-targets',
  files(
    'arrays.cpp',
    'language.cpp',
    'model_mutation.cpp',
    'model_seeds.cpp',
    'models.cpp',
    'target.cpp',
  ),
  cpp_args: '-DTEQ_ARRAY_FILES="@0@"'.format(meson.current_source_dir() / '../eteq/io/arrays'),
  include_directories: private_headers,
  dependencies: layers['eteq'],
  override_options: ['optimization=0'],
)
suites += {
  'fuzz': {
    'sources': files('seeds.cpp'),
    'dependencies': [declare_dependency(link_with: fuzz_targets)],
  },
}

# tools/sanitize.sh builds and runs it.
if cpp.get_id() == 'clang'
  executable(
    'fuzzer',
    'fuzzer.cpp',
    include_directories: private_headers,
    link_with: fuzz_targets,
    link_args: '-fsanitize=fuzzer',
    dependencies: layers['eteq'],
    build_by_default: false,
  )
endif
