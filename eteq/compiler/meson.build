# Debian 12's Meson predates LLVM 19, and would not look for its llvm-config.
foreach suffix : ['', '-19', '-20', '-21', '-22']
  llvm_config = find_program('llvm-config' + suffix, version: '>=19', required: false)
  if llvm_config.found()
    break
  endif
endforeach
assert(llvm_config.found(), 'teq needs LLVM 19 or later, with its llvm-config on the path')
llvm_folders = run_command(llvm_config, '--includedir', '--libdir', check: true).stdout().split()
# LLVM is linked statically and hidden. Loading all of the shared library would quadruple the time
# that a program takes to start, and could clash with another LLVM in the same process.
llvm_archives = run_command(llvm_config, '--link-static', '--libnames', 'orcjit', 'native', check: true).stdout().split()
llvm_link_args = ['-Wl,--gc-sections']
foreach archive : llvm_archives
  llvm_link_args += llvm_folders[1] / archive
endforeach
llvm = declare_dependency(
  compile_args: ['-isystem', llvm_folders[0]],
  link_args: llvm_link_args,
  dependencies: [dependency('zlib'), dependency('libzstd')],
)

configure_file(
  input: embedding,
  output: 'c_helpers.inc',
  configuration: {'TEXT': '\n'.join(kernel_texts + fs.read('c/scalars.c'))},
)

parts += {
  'compiler': {
    'sources': files(
      'arguments.cpp',
      'compute.cpp',
      'executable.cpp',
      'function.cpp',
      'pipeline.cpp',
      'ir/listing.cpp',
      'ir/nodes.cpp',
      'ir/plan.cpp',
      'lower/fusion.cpp',
      'lower/known_zeros.cpp',
      'lower/library_calls.cpp',
      'lower/lower.cpp',
      'lower/lower_bundle.cpp',
      'lower/lower_loop.cpp',
      'lower/plain_ops.cpp',
      'lower/prepare.cpp',
      'lower/storage.cpp',
      'schedule/batch_loops.cpp',
      'schedule/block.cpp',
      'schedule/block_group.cpp',
      'schedule/in_place.cpp',
      'schedule/interleave.cpp',
      'schedule/layout.cpp',
      'schedule/panels.cpp',
      'schedule/recompute.cpp',
      'schedule/strip_mining.cpp',
      'schedule/tasks.cpp',
      'schedule/tile.cpp',
      'schedule/vector_axis.cpp',
      'emit/builder.cpp',
      'emit/bundle.cpp',
      'emit/dead_code.cpp',
      'emit/emit.cpp',
      'emit/kernel_body.cpp',
      'emit/loop_nest.cpp',
      'emit/place_buffers.cpp',
      'emit/sparse_sum.cpp',
      'native/jit.cpp',
      'native/llvm_exp.cpp',
      'native/llvm_math.cpp',
      'native/llvm_routine.cpp',
      'native/llvm_sin_cos.cpp',
      'runtime/blas_threads.cpp',
      'runtime/frame.cpp',
      'runtime/workers.cpp',
    ),
    'dependencies': [llvm, openblas, dependency('sleef'), dependency('tbb'), dependency('dl')],
    # This check of Clang's UBSan reads the bytes before a function, which generated code lacks.
    'cpp_args': cpp.get_supported_arguments('-fno-sanitize=function'),
  },
  'compiler-scalarize': {
    'sources': files(
      'scalarize/accumulate.cpp',
      'scalarize/batches.cpp',
      'scalarize/bundles.cpp',
      'scalarize/entries.cpp',
      'scalarize/memory.cpp',
      'scalarize/scalar_graph.cpp',
      'scalarize/scalarize.cpp',
    ),
  },
  'compiler-c': {
    'sources': files(
      'c/body.cpp',
      'c/c_source.cpp',
      'c/expression.cpp',
      'c/folding.cpp',
      'c/helpers.cpp',
      'c/names.cpp',
      'c/scalar_pools.cpp',
      'c/text.cpp',
    ),
  },
}
