sources = files('new_operators_test.cpp', 'paged_decode_test.cpp', 'quantised_gemm_test.cpp', 'rms_norm_test.cpp')
deps += kernels_dep
