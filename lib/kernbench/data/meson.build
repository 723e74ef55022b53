sources = files(
  'along_rows.cpp', 'batch.cpp', 'batch_runner.cpp', 'calculator.cpp', 'data_executor.cpp', 'elementwise.cpp',
  'host_array.cpp', 'instruction_set.cpp', 'interpreter.cpp', 'matrix.cpp', 'memory_store.cpp', 'npy.cpp',
  'npy_header.cpp', 'pe_memory.cpp', 'product.cpp', 'random_values.cpp', 'reference_math.cpp', 'verify.cpp',
)
headers = files(
  'data_executor.hpp', 'host_array.hpp', 'instruction_set.hpp', 'memory_store.hpp', 'npy.hpp', 'reference_math.hpp', 'verify.hpp',
)

# The vector code, once for each instruction set and always optimised. vector/packet.hpp explains the renaming.
instruction_sets = {'baseline': []}
if host_machine.cpu_family() == 'x86_64'
  avx2_flags = ['-mavx2', '-mfma', '-mf16c']
  instruction_sets += {'avx2': avx2_flags, 'avx512': avx2_flags + ['-mavx512f', '-mavx512dq', '-mavx512bw', '-mavx512vl']}
endif

# Eigen's fast square root is wrong at infinity. Integer results wrap, and nobody reads errno or floating-point flags.
vector_flags = ['-DEIGEN_FAST_MATH=0', '-DEIGEN_NO_DEBUG', '-fwrapv', '-fno-math-errno', '-fno-trapping-math',
                '-fno-exceptions']
# g++ 12 warns about the undefined vectors in its own AVX-512 headers.
vector_flags += meson.get_compiler('cpp').get_supported_arguments('-Wno-maybe-uninitialized', '-Wno-uninitialized',
                                                                  '-Wno-ignored-attributes')

vector_libs = {}
foreach set, flags : instruction_sets
  names = ['-DKERNBENCH_SET=' + set, '-DKERNBENCH_SET_' + set, '-DEigen=Eigen_' + set]
  part = static_library('numerics_' + set, 'vector/numerics.cpp', cpp_args: names + flags + vector_flags,
                        include_directories: lib_include, dependencies: eigen_dep, pic: true, build_by_default: false,
                        override_options: ['cpp_std=c++20', 'optimization=2', 'b_lto=false'])
  vector_libs += {set: part}
  parts += part
endforeach
