zlib = dependency('zlib', include_type: 'system')
models = static_library('fashion-models', 'models.cpp', dependencies: layers['eteq'])

fashion = executable(
  'fashion',
  files('data.cpp', 'train.cpp'),
  cpp_args: teq_mpi.found() ? ['-DTEQ_HAS_MPI'] : [],
  link_with: models,
  dependencies: [layers['eteq'], teq_mpi, zlib, dependency('CLI11', include_type: 'system')],
)
executable('time-step', 'time_step.cpp', link_with: models, dependencies: layers['eteq'])
