install_data('kernbench-plot', install_dir: get_option('bindir'), install_mode: 'rwxr-xr-x')
# The script looks for its package relative to itself, so an installation can be moved.
install_subdir('kernbench_plot', install_dir: get_option('bindir') / '..' / 'share' / 'kernbench',
               exclude_directories: '__pycache__')

plot_python = import('python').find_installation('/usr/bin/python3', modules: ['matplotlib'], required: false)
if plot_python.found()
  test('plot', plot_python, args: ['-B', '-m', 'unittest', 'discover', '-s', 'tests', '-t', '.'],
       workdir: meson.current_source_dir(), suite: 'slow', timeout: 600)
endif
