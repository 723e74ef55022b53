# `./dev bench` installs the peers and runs these. Each compares us with a peer on the same work, in the same run.
programs = [executable('engine', 'engine.cpp', dependencies: core_dep),
            executable('study', 'study.cpp', dependencies: kernels_dep)]

systemc_dep = dependency('systemc', required: false, include_type: 'system')
if systemc_dep.found() and simgrid_dep.found()
  # Debian builds SystemC as C++17, and it checks that its users do the same.
  programs += executable('engine_systemc', 'peers/engine_systemc.cpp', dependencies: systemc_dep,
                         override_options: ['cpp_std=c++17'], build_by_default: false)
  programs += executable('ring_simgrid', 'peers/ring_simgrid.cpp', dependencies: simgrid_dep, build_by_default: false)
  programs += executable('all_to_all', 'all_to_all.cpp', link_with: simgrid_twin, dependencies: twin_dep,
                         build_by_default: false)
  foreach group : ['engine', 'model', 'values', 'shortcuts', 'llm', 'serve', 'growth', 'memory', 'tools', 'python',
                   'interfaces']
    benchmark(group, python, args: ['-B', files('compare.py'), meson.project_build_root(), group],
              depends: [programs, kernbench_exe, python_package], env: test_env, timeout: 3600)
  endforeach
endif
