sources = files('seeds_test.cpp', 'targets.cpp')
deps += kernels_dep

# It links only in the clang build that `./dev fuzz` sets up.
executable('fuzzer', 'fuzzer.cpp', 'targets.cpp', include_directories: include_directories('..'),
           dependencies: kernels_dep, link_args: '-fsanitize=fuzzer', build_by_default: false)
