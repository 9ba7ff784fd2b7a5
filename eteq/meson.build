library_name = 'teq'
description = 'Symbolic derivatives of tensor expressions, compiled to native code'

foreach folder : ['tensor', 'linalg', 'reference', 'io', 'compiler', 'c_source', 'onnx', 'sparse', 'training']
  subdir(folder)
endforeach
