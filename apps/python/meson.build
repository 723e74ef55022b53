if standalone
  install_data('kernbench-plot', install_dir: get_option('bindir'), install_mode: 'rwxr-xr-x')
  # The script looks for its package relative to itself, so an installation can be moved.
  install_subdir('kernbench/figures', install_dir: get_option('bindir') / '..' / 'share' / 'kernbench',
                 exclude_directories: '__pycache__', exclude_files: 'meson.build')
endif

py = import('python').find_installation(pure: false, required: get_option('python'))
pybind11_dep = dependency('pybind11', version: '>=2.10', include_type: 'system', required: get_option('python'))
python_package = []
if py.found() and pybind11_dep.found()
  subdir('binding')
  stub_writer = files('write_stubs.py')
  subdir('kernbench')
  built_python = configure_file(input: 'python3.in', output: 'python3',
                                configuration: {'folder': meson.current_build_dir(), 'python': py.full_path()})
endif
