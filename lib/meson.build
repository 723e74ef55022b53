lib_include = include_directories('.')
public_deps = [boost_dep, threads_dep]
private_deps = [fmt_dep, yaml_dep, json_dep]

install_headers('kernbench/kernbench.hpp', subdir: 'kernbench')

# A layer includes only those before it. Each folder's meson.build sets `sources` and `headers`, and may add libraries
# of its own to `parts`.
parts = []
foreach layer : ['base', 'sim', 'config', 'ops', 'hardware', 'data', 'analysis', 'tl', 'runtime', 'ccl', 'study']
  subdir('kernbench' / layer)
  install_headers(headers, subdir: 'kernbench' / layer)
  if sources.length() > 0
    parts += static_library(layer, sources, include_directories: lib_include, dependencies: public_deps + private_deps,
                            pic: true, override_options: library_options)
  endif
endforeach

kernbench_lib = static_library('kernbench', link_whole: parts, pic: true, install: true)
core_dep = declare_dependency(link_with: kernbench_lib, include_directories: lib_include,
                              dependencies: public_deps + private_deps)

subdir('kernbench/cli')
