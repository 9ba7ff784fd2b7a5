parts += {
  'language': {
    'sources': files(
      'advice.cpp',
      'array_functions.cpp',
      'call.cpp',
      'characters.cpp',
      'expression_syntax.cpp',
      'functions.cpp',
      'higher_functions.cpp',
      'interpreter.cpp',
      'lexer.cpp',
      'operators.cpp',
      'parse.cpp',
      'parse_error.cpp',
      'primitive_functions.cpp',
      'scope.cpp',
      'sizes.cpp',
      'statement_syntax.cpp',
      'user_functions.cpp',
      'value.cpp',
    ),
  },
}
