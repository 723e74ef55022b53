kernbench_exe = executable('kernbench', 'kernbench.cpp', dependencies: [kernels_dep, cli_dep], install: true)
subdir('python')
if not standalone
  subdir_done()
endif

# One demo program for each of these panels, named like gqa_prefill_cube_sp_pe_sp.
cases = ['cube_sp_pe_tp', 'cube_repl_pe_tp', 'cube_repl_pe_sp', 'cube_sp_pe_sp']
demo_panels = {
  'gqa-prefill': cases,
  'gqa-decode': cases,
  'gqa-llama70b': ['single_user_prefill', 'single_user_decode', 'multi_user_prefill', 'multi_user_decode'],
}
demos = []
foreach bench, panels : demo_panels
  foreach panel : panels
    names = ['-DKERNBENCH_DEMO_BENCH="@0@"'.format(bench), '-DKERNBENCH_DEMO_PANEL="@0@"'.format(panel)]
    demos += executable(bench.underscorify() + '_' + panel, 'demo.cpp', cpp_args: names,
                        dependencies: [kernels_dep, cli_dep])
  endforeach
endforeach

subdir('examples')
