subdir('demos')
subdir('plot')
