# libonnx_proto has the message classes alone; libonnx would build its schemas at every start.
protobuf = dependency('protobuf', include_type: 'system', required: get_option('onnx'))
onnx_proto = cpp.find_library(
  'onnx_proto',
  has_headers: 'onnx/onnx-ml.pb.h',
  required: get_option('onnx'),
)
has_onnx = protobuf.found() and onnx_proto.found()

parts += {
  'onnx': {
    'sources': files(
      'export/contraction.cpp',
      'export/convolution.cpp',
      'export/exporter.cpp',
      'export/forms.cpp',
      'export/functions.cpp',
      'export/loops.cpp',
      'export/movement.cpp',
      'export/nodes.cpp',
      'file/array.cpp',
      'file/structure.cpp',
      'gradient.cpp',
      'import/call.cpp',
      'import/control_ops.cpp',
      'import/elementwise_ops.cpp',
      'import/fold.cpp',
      'import/guard.cpp',
      'import/importer.cpp',
      'import/indexing_ops.cpp',
      'import/layer_ops.cpp',
      'import/matching.cpp',
      'import/recurrent_ops.cpp',
      'import/reduction_ops.cpp',
      'import/resize_ops.cpp',
      'import/scope.cpp',
      'import/shape_ops.cpp',
      'import/window_ops.cpp',
    ) + (has_onnx ? files('file/read.cpp', 'file/storage.cpp', 'file/write.cpp') : files('file/absent.cpp')),
    'dependencies': has_onnx ? [protobuf, onnx_proto] : [],
    'cpp_args': ['-DONNX_ML', '-DONNX_NAMESPACE=onnx'],
  },
}
