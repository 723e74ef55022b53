sources = files('composite_test.cpp', 'language_test.cpp', 'mistake_test.cpp')
suites += ['slow']
