# A library of its own, so that programs without ranks do not load MPI.
mpi = dependency('mpi', language: 'cpp', include_type: 'system', required: get_option('mpi'))
teq_mpi = dependency('', required: false)
if not mpi.found()
  subdir_done()
endif

mpi_library = shared_library(
  'teq-mpi',
  'world.cpp',
  # The C interface is the standard one.
  cpp_args: ['-DOMPI_SKIP_MPICXX', '-DMPICH_SKIP_MPICXX'],
  gnu_symbol_visibility: 'inlineshidden',
  link_args: '-Wl,--version-script=' + exports,
  link_depends: exports,
  dependencies: [layers['eteq'], mpi],
  version: meson.project_version(),
  soversion: abi_version,
  install: true,
  install_rpath: '$ORIGIN',
)
libraries += mpi_library
import('pkgconfig').generate(
  mpi_library,
  description: 'Data-parallel training with teq on MPI',
  requires: 'teq',
)
teq_mpi = declare_dependency(link_with: mpi_library, dependencies: layers['eteq'])
meson.override_dependency('teq-mpi', teq_mpi)
