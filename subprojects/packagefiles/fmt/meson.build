project('fmt', 'cpp', version: '9.1.0', license: 'MIT')

include = include_directories('include')
# Installed, because kernbench's static libraries link it.
fmt_lib = static_library('fmt', 'src/format.cc', 'src/os.cc', include_directories: include, pic: true, install: true,
                         override_options: ['optimization=2', 'warning_level=0', 'werror=false', 'unity=off'])
fmt_dep = declare_dependency(link_with: fmt_lib, include_directories: include)
