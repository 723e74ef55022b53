sources = files('paged_decode.cpp', 'quantised_gemm.cpp', 'rms_norm.cpp')
headers = files('paged_decode.hpp', 'quantised_gemm.hpp', 'rms_norm.hpp')
