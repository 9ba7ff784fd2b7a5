library_name = 'teq-opt'
description = 'The simplifier of teq'

subdir('rewrite')
subdir('scalar')
subdir('tensor')
subdir('simplify')
subdir('order')
