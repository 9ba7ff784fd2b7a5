suites += {
  'training': {
    'sources': files('checkpoint.cpp', 'layers.cpp', 'optimizer.cpp', 'random.cpp', 'session.cpp'),
    'private': true,
    'cpp_args': [
      '-DPYTORCH_VALUES="@0@"'.format(meson.current_source_dir() / 'pytorch_values.npz'),
      '-DCHECKPOINT_FORMAT_1="@0@"'.format(meson.current_source_dir() / 'format1.npz'),
    ],
  },
}

mpirun = find_program('mpirun', required: false)
if teq_mpi.found() and mpirun.found()
  ranks = executable(
    'test-ranks',
    'ranks.cpp',
    include_directories: private_headers,
    link_with: test_main,
    dependencies: [teq_mpi, doctest, support],
    override_options: ['optimization=0'],
  )
  # Open MPI is told to stay on the loopback, and to run as root and on one core if it has to.
  test(
    'ranks',
    mpirun,
    args: ['-n', '2', ranks],
    env: {
      'OMPI_ALLOW_RUN_AS_ROOT': '1',
      'OMPI_ALLOW_RUN_AS_ROOT_CONFIRM': '1',
      'OMPI_MCA_plm': 'isolated',
      'OMPI_MCA_pml': 'ob1',
      'OMPI_MCA_btl': 'self,tcp',
      'OMPI_MCA_btl_tcp_if_include': '127.0.0.0/8',
      'OMPI_MCA_oob_tcp_if_include': '127.0.0.0/8',
      'OMPI_MCA_rmaps_base_oversubscribe': '1',
    },
    timeout: 300,
  )
else
  left_out += {'ranks': 'the feature mpi and mpirun'}
endif
