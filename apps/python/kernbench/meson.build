# The build folder holds the whole package, so that it can be imported from there.
fs = import('fs')
package_files = files('__init__.py', '_command.py', '_protocols.py', '_spelling.py', 'errors.py', 'plot.py', 'py.typed',
                      'rows.py', 'studies.py')
py.install_sources(package_files, subdir: 'kernbench')
foreach file : package_files
  python_package += fs.copyfile(file)
endforeach
subdir('figures')

# A study in Python is one process's, so the module needs no MPI. The linker keeps the first copy of a template, so the
# optimised libraries come first.
python_package += py.extension_module('_core', module_source, ranks_without_mpi,
                                      link_whole: [kernbench_lib, kernels_lib], link_with: binding_parts + cli_commands,
                                      dependencies: binding_deps, link_args: '-Wl,--exclude-libs,ALL',
                                      subdir: 'kernbench', install: true)

python_package += custom_target('stubs', command: [py, '-B', stub_writer, '@OUTDIR@'], depends: python_package,
                                output: ['_core.pyi', 'attention.pyi', 'ccl.pyi', 'gemm.pyi', 'llm.pyi', 'moe.pyi',
                                         'rowwise.pyi'],
                                install: true, install_dir: py.get_install_dir(subdir: 'kernbench'))
alias_target('python', python_package)
