sources = files('bench.cpp', 'blocking.cpp', 'gemm.cpp', 'kernels.cpp', 'reference.cpp')
headers = files('bench.hpp', 'blocking.hpp', 'gemm.hpp', 'kernels.hpp', 'reference.hpp')
