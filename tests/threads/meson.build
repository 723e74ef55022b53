sources = files('threads_test.cpp')
deps += kernels_dep
