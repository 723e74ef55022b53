sources = files(
  'bench_test.cpp', 'cache_test.cpp', 'session.cpp', 'kernel_test.cpp', 'onnx_test.cpp', 'problem_test.cpp', 'properties_test.cpp',
  'scheme_test.cpp', 'speed_test.cpp', 'trial.cpp',
)
suites += ['slow', 'reference']
deps += kernels_dep
