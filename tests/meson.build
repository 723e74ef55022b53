doctest_dep = dependency('doctest', include_type: 'system')
test_main = static_library('test_main', 'support/main.cpp', dependencies: doctest_dep)
test_dep = declare_dependency(link_with: test_main, include_directories: include_directories('.'),
                              dependencies: [core_dep, doctest_dep],
                              compile_args: ['-DDOCTEST_CONFIG_SUPER_FAST_ASSERTS'])
test_env = {'KERNBENCH_REFERENCE_DATA': get_option('reference_data'), 'KERNBENCH_SOURCE': meson.project_source_root()}

# One program for each folder, whose meson.build sets `sources` and may add to `deps`.
# Cases in the doctest suite "slow" run apart from the quick ones, which CI repeats under the sanitizers.
foreach folder : ['base', 'sim', 'config', 'ops', 'hardware', 'data', 'analysis', 'tl', 'runtime', 'ccl', 'study', 'cli',
                  'attention', 'gemm', 'examples', 'validation', 'fuzz']
  sources = []
  deps = [test_dep]
  subdir(folder)
  if sources.length() > 0
    program = executable('test_' + folder, sources, dependencies: deps, override_options: ['optimization=0'])
    test(folder, program, args: '--test-suite-exclude=slow', suite: 'quick', env: test_env, timeout: 600)
    test(folder + '_slow', program, args: '--test-suite=slow', suite: 'slow', env: test_env, timeout: 1200)
  endif
endforeach
