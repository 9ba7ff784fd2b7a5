suites += {
  'teq': {
    'sources': files(
      'ir/expr.cpp',
      'ir/number.cpp',
      'ops/facts.cpp',
      'graph/graph.cpp',
      'calculus/derive.cpp',
      'algebra/analysis.cpp',
      'algebra/normal_forms.cpp',
      'stabilize/stabilize.cpp',
      'calculus/call_gradient.cpp',
      'calculus/implicit.cpp',
      'calculus/jacobian.cpp',
      'calculus/while_loops.cpp',
    ),
  },
  'language': {
    'sources': files(
      'language/derivative_rules.cpp',
      'language/expressions.cpp',
      'language/misreadings.cpp',
      'language/mutations.cpp',
      'language/programs.cpp',
      'language/refusals.cpp',
      'language/while_loops.cpp',
    ),
  },
  'print': {
    'sources': files(
      'print/dot.cpp',
      'print/latex.cpp',
      'print/numpy.cpp',
      'print/round_trip.cpp',
      'print/samples.cpp',
      'print/text.cpp',
    ),
  },
}
