# The command line is a library of its own, so that only the programs that use it need CLI11 and MPI.
mpi_dep = dependency('mpi', language: 'cpp', required: get_option('mpi'), include_type: 'system')

# Nothing here is hot, and CLI11 is slow to optimise.
cli_commands = static_library('cli_commands',
  'arguments.cpp', 'cli.cpp', 'describe_commands.cpp', 'progress_line.cpp', 'report.cpp', 'signal_watch.cpp',
  'study_commands.cpp', 'sweep_command.cpp', 'table.cpp',
  dependencies: [core_dep.partial_dependency(compile_args: true, includes: true), cli11_dep],
  kwargs: part_settings + {'override_options': library_options + 'optimization=0'},
)

ranks_without_mpi = files('ranks_without_mpi.cpp')
cli_lib = static_library('kernbench_cli', mpi_dep.found() ? 'ranks_with_mpi.cpp' : ranks_without_mpi,
  cpp_args: ['-DOMPI_SKIP_MPICXX', '-DMPICH_SKIP_MPICXX'], dependencies: [core_dep, mpi_dep], link_whole: cli_commands,
  install: standalone, kwargs: part_settings + {'build_by_default': standalone},
)
cli_dep = declare_dependency(link_with: cli_lib, dependencies: [core_dep, mpi_dep.partial_dependency(link_args: true)])
