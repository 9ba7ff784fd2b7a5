library_name = 'teq'
description = 'Symbolic derivatives of tensor expressions, compiled to native code'

foreach folder : ['tensor', 'linalg', 'reference', 'io', 'compiler', 'onnx', 'sparse', 'training']
  subdir(folder)
endforeach
