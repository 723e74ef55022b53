sources = files('params_test.cpp', 'study_test.cpp', 'sweep_test.cpp', 'transfers_test.cpp', 'tune_test.cpp')
deps += kernels_dep
