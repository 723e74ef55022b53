lib_include = include_directories('.')
public_deps = [boost_dep, threads_dep, declare_dependency(compile_args: asio_flags)]
private_deps = [fmt_dep, yaml_dep, json_dep]

# Every command passes through many small functions, which g++ leaves apart at -O2. It also packs neighbouring pointers
# into vector stores, which the next load then waits for.
hot_flags = []
if meson.get_compiler('cpp').get_id() == 'gcc'
  hot_flags = ['--param=max-inline-insns-auto=80', '--param=max-inline-insns-single=300',
               '--param=inline-unit-growth=200', '-fno-tree-slp-vectorize']
endif

# For a library that is only a piece of one that is installed.
part_settings = {'pic': true, 'build_by_default': false, 'override_options': library_options}

# A layer includes only those before it. Each folder's meson.build sets `sources` and `headers`, and may add libraries
# of its own to `parts`.
parts = []
installed_headers = {'kernbench': files('kernbench/kernbench.hpp'), 'kernbench/cli': files('kernbench/cli/cli.hpp')}
foreach layer : ['base', 'sim', 'config', 'ops', 'hardware', 'data', 'analysis', 'tl', 'runtime', 'ccl', 'study']
  subdir('kernbench' / layer)
  installed_headers += {'kernbench' / layer: headers}
  parts += static_library(layer, sources, include_directories: lib_include, dependencies: public_deps + private_deps,
                          cpp_args: layer in ['sim', 'hardware', 'analysis', 'tl', 'ccl'] ? hot_flags : [],
                          kwargs: part_settings)
endforeach

kernbench_lib = static_library('kernbench', link_whole: parts, pic: true, install: standalone)
core_dep = declare_dependency(link_with: kernbench_lib, include_directories: lib_include,
                              dependencies: public_deps + private_deps)

if cli11_dep.found()
  subdir('kernbench/cli')
endif
