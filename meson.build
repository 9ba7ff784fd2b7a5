project(
  'teq',
  'cpp',
  version: run_command(
    'awk',
    '/^#define TEQ_VERSION_/ { printf "%s%s", dot, $3; dot = "." }',
    'teq/include/teq/version.hpp',
    check: true,
  ).stdout(),
  license: 'MIT',
  meson_version: '>=1.0',
  default_options: [
    'cpp_std=c++20',
    'optimization=2',
    'debug=false',
    'warning_level=3',
    'unity=on',
    'unity_size=100',
    'pkgconfig.relocatable=true',
  ],
)

cpp = meson.get_compiler('cpp')
add_project_arguments(cpp.get_supported_arguments('-fno-semantic-interposition'), language: 'cpp')
# GCC 12 raises these falsely, inside std::string, fmt and small_vector, once they are inlined.
if cpp.get_id() == 'gcc' and cpp.version().version_compare('<13')
  add_project_arguments(
    '-Wno-array-bounds',
    '-Wno-maybe-uninitialized',
    '-Wno-restrict',
    '-Wno-stringop-overflow',
    '-Wno-stringop-overread',
    language: 'cpp',
  )
endif
add_project_link_arguments(
  cpp.get_supported_link_arguments('-Wl,-Bsymbolic-functions'),
  language: 'cpp',
)

# Before 1.0, only releases with the same minor version are compatible.
version_parts = meson.project_version().split('.')
abi_version = version_parts[0] + '.' + version_parts[1]

private_headers = include_directories('.')
# Exports copy from C and Python files, whose text this template makes a string of C++.
fs = import('fs')
embedding = files('teq/embedded.inc.in')
# Only Boost's headers are needed, and Meson may overlook them where its libraries are absent.
boost = dependency('boost', include_type: 'system', required: false)
assert(
  cpp.has_header('boost/unordered/unordered_flat_map.hpp', dependencies: boost),
  'teq needs the headers of Boost 1.81 or later',
)
fmt = dependency('fmt', version: '>=9', include_type: 'system')
threads = dependency('threads')

# Each layer is one library, made of one part per subfolder, and may use the layers before it.
layers = {}
libraries = []
# The same code with nothing hidden, for tests of private parts.
insides = []
exports = meson.current_source_dir() / 'teq/exports.map'
below = declare_dependency(dependencies: [fmt, threads])
package_below = 'fmt'
foreach layer : ['teq', 'opt', 'eteq']
  parts = {}
  subdir(layer)
  headers = include_directories(layer / 'include')
  headers_below = below.partial_dependency(compile_args: true, includes: true)
  archives = []
  needs = []
  foreach name, part : parts
    needs += part.get('dependencies', [])
    archives += static_library(
      layer + '-' + name,
      part['sources'],
      include_directories: [headers, private_headers],
      dependencies: [headers_below, boost, part.get('dependencies', [])],
      cpp_args: part.get('cpp_args', []),
      gnu_symbol_visibility: 'inlineshidden',
      # Meson before 1.8 gives a subproject its parent's setting, and the build would be far slower.
      override_options: meson.is_subproject() ? ['unity=on', 'unity_size=100'] : [],
    )
  endforeach
  built = shared_library(
    library_name,
    'teq/keep_statics.cpp',
    link_args: ['-Wl,--wrap=__cxa_atexit', '-Wl,--version-script=' + exports],
    link_depends: exports,
    link_whole: archives,
    dependencies: [below, needs],
    version: meson.project_version(),
    soversion: abi_version,
    install: true,
    install_rpath: '$ORIGIN',
  )
  install_subdir(layer / 'include' / 'teq', install_dir: get_option('includedir'))
  import('pkgconfig').generate(built, description: description, requires: package_below)
  package_below = library_name

  below = declare_dependency(include_directories: headers, link_with: built, dependencies: below)
  meson.override_dependency(library_name, below)
  layers += {layer: below}
  libraries += built
  insides += declare_dependency(
    include_directories: headers,
    link_with: archives,
    dependencies: [fmt, threads, needs],
  )
endforeach

subdir('eteq/mpi')
subdir('tools')
if is_variable('derive') and get_option('tests').disable_auto_if(meson.is_subproject()).allowed()
  subdir('tests')
endif
