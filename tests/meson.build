doctest_dep = dependency('doctest', include_type: 'system')
test_main = static_library('test_main', 'support/main.cpp', dependencies: doctest_dep,
                           override_options: ['optimization=0'])
test_dep = declare_dependency(link_with: test_main, include_directories: include_directories('.'),
                              dependencies: [core_dep, doctest_dep],
                              compile_args: ['-DDOCTEST_CONFIG_SUPER_FAST_ASSERTS'])
reference_data = get_option('reference_data')
test_env = {'KERNBENCH_REFERENCE_DATA': meson.project_source_root() / reference_data,
            'KERNBENCH_SOURCE': meson.project_source_root()}

# The system's Python comes first, because it sees the packages that ./dev installs.
python = find_program('/usr/bin/python3', 'python3')
simgrid_dep = dependency('simgrid', required: false, include_type: 'system')

# One program for each folder, whose meson.build sets `sources` and may add to `deps` and `suites`. Cases in the doctest
# suites "slow" and "reference" run apart from the quick ones, which CI repeats under the sanitizers.
foreach folder : ['base', 'sim', 'config', 'ops', 'hardware', 'data', 'analysis', 'tl', 'runtime', 'ccl', 'study', 'cli',
                  'model', 'attention', 'gemm', 'operators', 'llm', 'serving', 'examples', 'validation', 'fuzz',
                  'threads']
  deps = [test_dep]
  suites = []
  subdir(folder)
  program = executable('test_' + folder, sources, dependencies: deps, override_options: ['optimization=0'])
  test(folder, program, args: '--test-suite-exclude=' + ','.join(suites + 'none'), suite: 'quick', env: test_env,
       timeout: 600)
  foreach suite : suites
    if suite == 'reference' and reference_data == ''
      test(folder + '_' + suite, find_program('sh'), args: ['-c', 'echo needs -Dreference_data; exit 77'], suite: suite)
    else
      test(folder + '_' + suite, program, args: '--test-suite=' + suite, suite: suite, env: test_env, timeout: 1200,
           priority: 1)
    endif
  endforeach
endforeach

test('plot', python, args: ['-B', '-m', 'unittest', 'discover', '-s', meson.current_source_dir() / 'plot'],
     env: {'PYTHONPATH': meson.project_source_root() / 'apps/python/kernbench'}, suite: 'slow', timeout: 600)
test('layers', python, args: files('project/test_layers.py'), suite: 'quick')
on_the_build = {'depends': [kernbench_exe, demos, examples, python_package], 'suite': 'slow', 'timeout': 1200,
                'env': {'KERNBENCH_BUILD': meson.project_build_root()}, 'priority': 1}
foreach script : ['manual', 'programs']
  test(script, python, args: files('project/test_' + script + '.py'), kwargs: on_the_build)
endforeach
if python_package.length() > 0
  test('python', find_program(built_python), kwargs: on_the_build,
       args: ['-B', '-m', 'unittest', 'discover', '-s', meson.current_source_dir() / 'python'])
endif

subdir('benchmarks')
