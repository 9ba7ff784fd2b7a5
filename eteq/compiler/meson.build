# Debian 12's Meson predates LLVM 19, and would not look for its llvm-config.
llvm_config = find_program('llvm-config-19', 'llvm-config', version: '>=19')
llvm_folders = run_command(llvm_config, '--includedir', '--libdir', check: true).stdout().split()
llvm = declare_dependency(
  compile_args: ['-isystem', llvm_folders[0]],
  link_args: [
    '-L' + llvm_folders[1],
    run_command(llvm_config, '--libs', '--system-libs', 'orcjit', 'native', check: true).stdout().split(),
  ],
)

parts += {
  'compiler': {
    'sources': files(
      'block.cpp',
      'builder.cpp',
      'cut.cpp',
      'dead_code.cpp',
      'emit.cpp',
      'frame.cpp',
      'function.cpp',
      'fusion.cpp',
      'group.cpp',
      'jit.cpp',
      'library.cpp',
      'llvm_math.cpp',
      'llvm_routine.cpp',
      'lower.cpp',
      'memory.cpp',
      'nest.cpp',
      'plan.cpp',
      'point.cpp',
      'prepare.cpp',
      'storage.cpp',
      'tile.cpp',
      'vectorize.cpp',
      'workers.cpp',
    ),
    'dependencies': [llvm, openblas, dependency('sleef'), dependency('tbb'), dependency('dl')],
  },
}
