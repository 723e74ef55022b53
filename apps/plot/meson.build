install_data('kernbench-plot', install_dir: get_option('bindir'), install_mode: 'rwxr-xr-x')
# The script looks for its package relative to itself, so an installation can be moved.
install_subdir('kernbench_plot', install_dir: get_option('bindir') / '..' / 'share' / 'kernbench',
               exclude_directories: '__pycache__')

