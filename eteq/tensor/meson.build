parts += {
  'tensor': {'sources': files('bindings.cpp', 'inputs.cpp', 'memory.cpp', 'stack.cpp', 'tensor.cpp', 'view.cpp')},
}
