sources = files('seeds_test.cpp', 'targets.cpp')
deps += kernels_dep

# `./dev fuzz` sets up such a build.
if '-fsanitize=fuzzer-no-link' in get_option('cpp_args')
  executable('fuzzer', 'fuzzer.cpp', 'targets.cpp', include_directories: include_directories('..'),
             dependencies: kernels_dep, link_args: '-fsanitize=fuzzer', build_by_default: false)
endif
