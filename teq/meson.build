library_name = 'teq-ir'
description = 'Tensor expressions and their symbolic derivatives'

subdir('ir')
subdir('ops')
subdir('builders')
subdir('graph')
subdir('algebra')
subdir('stabilize')
subdir('calculus')
subdir('language')
subdir('print')
