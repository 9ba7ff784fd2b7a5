doctest = dependency('doctest', include_type: 'system', required: get_option('tests'))
if not doctest.found() or not eigen.found()
  subdir_done()
endif
doctest = declare_dependency(
  dependencies: doctest,
  compile_args: '-DDOCTEST_CONFIG_SUPER_FAST_ASSERTS',
)
test_main = static_library('test-main', 'main.cpp', dependencies: doctest)

suites = {}
# The suites that cannot be built here, each with what it lacks.
left_out = ipopt.found() ? {} : {'ipopt': 'the feature ipopt'}
subdir('support')
# The first four folders mirror the sources. The others cross the whole product.
foreach folder : ['teq', 'opt', 'eteq', 'tools', 'properties', 'corners', 'campaign', 'stress', 'fuzz', 'docs']
  subdir(folder)
endforeach

foreach name, suite : suites
  # A suite that calls what the shared libraries hide links their code statically.
  code = suite.get('private', false) ? insides : layers['eteq']
  program = executable(
    'test-' + name,
    suite['sources'],
    include_directories: private_headers,
    link_with: test_main,
    dependencies: [code, boost, doctest, support, suite.get('dependencies', [])],
    cpp_args: suite.get('cpp_args', []),
    override_options: ['optimization=0'],
  )
  test(name, program, depends: suite.get('depends', []), timeout: 300)
endforeach

test(
  'symbols',
  find_program('python3'),
  args: [files('install/symbols.py'), meson.project_source_root(), libraries],
)

# The line is that of support/skip.cpp, and Meson takes the status 77 for a skip.
foreach name, need : left_out
  script = 'echo "[skipped] without @0@: the suite @1@"; exit 77'.format(need, name)
  test(name, find_program('sh'), args: ['-c', script])
endforeach
