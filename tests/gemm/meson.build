sources = files('gemm_test.cpp')
deps += kernels_dep
