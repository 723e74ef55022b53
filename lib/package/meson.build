# The headers, and what finds an installation: kernbench.pc, kernbench-cli.pc and the CMake package.
foreach folder, headers : installed_headers
  install_headers(headers, subdir: folder)
endforeach

pkgconfig = import('pkgconfig')

# The libraries are static, so what they link is part of their interface. A dependency that came from a wrap is
# installed beside them.
linked = []
foreach name, dep : {'yaml-cpp': yaml_dep, 'fmt': fmt_dep}
  linked += dep.type_name() == 'internal' ? '-l' + name : dep
endforeach
pkgconfig.generate(name: 'kernbench', description: 'A simulator of a chiplet AI accelerator, with its stock kernels',
                   libraries: ['-L${libdir}', '-lkernbench_kernels', '-lkernbench', linked, threads_dep,
                               boost_dep.as_system('non-system')],
                   extra_cflags: asio_flags)
pkgconfig.generate(name: 'kernbench-cli', description: 'The kernbench command line, for benches of your own',
                   libraries: ['-L${libdir}', '-lkernbench_cli', mpi_dep], requires: 'kernbench')

cmake = import('cmake')
cmake.write_basic_package_version_file(name: 'kernbench', version: meson.project_version(),
                                       compatibility: 'SameMinorVersion')
cmake.configure_package_config_file(name: 'kernbench', input: 'kernbenchConfig.cmake.in',
                                    configuration: configuration_data({
  'asio_flags': ';'.join(asio_flags),
  'includedir': get_option('includedir'),
  'libdir': get_option('libdir'),
  'with_mpi': mpi_dep.found() ? 'TRUE' : 'FALSE',
}))
