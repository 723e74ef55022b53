project('harness', 'cpp', default_options: ['cpp_std=c++20'])
executable('add_neighbour', 'add_neighbour.cpp', dependencies: dependency('kernbench'))

# And one with the command line.
executable('own_bench', 'own_bench.cpp', dependencies: dependency('kernbench-cli'), build_by_default: false)
