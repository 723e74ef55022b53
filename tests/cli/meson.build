sources = files('cli_test.cpp')
deps += [cli_dep, declare_dependency(compile_args: '-DKERNBENCH_VERSION="@0@"'.format(meson.project_version()))]

harness = static_library('harness', 'harness.cpp', dependencies: core_dep)
programs = [
  executable('harness', link_whole: harness, dependencies: cli_dep),
  executable('harness_without_mpi', ranks_without_mpi, link_whole: harness, link_with: cli_commands,
             dependencies: core_dep),
]
mpirun = mpi_dep.found() ? [find_program('mpirun').full_path()] : []
test('cli_processes', find_program('python3'), args: [files('test_processes.py'), programs, mpirun], suite: 'slow',
     timeout: 1200)
