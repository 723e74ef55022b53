project('yaml-cpp', 'cpp', version: '0.8.0', license: 'MIT')

sources = []
foreach name : ['binary', 'convert', 'depthguard', 'directives', 'emit', 'emitfromevents', 'emitter', 'emitterstate',
                'emitterutils', 'exceptions', 'exp', 'memory', 'node', 'node_data', 'nodebuilder', 'nodeevents', 'null',
                'ostream_wrapper', 'parse', 'parser', 'regex_yaml', 'scanner', 'scanscalar', 'scantag', 'scantoken',
                'simplekey', 'singledocparser', 'stream', 'tag']
  sources += 'src' / name + '.cpp'
endforeach

include = include_directories('include')
static = '-DYAML_CPP_STATIC_DEFINE'
# Installed, because kernbench's static libraries link it. This release uses <cstdint> without including it.
yaml_cpp_lib = static_library('yaml-cpp', sources, include_directories: include, cpp_args: [static, '-include', 'cstdint'],
                              pic: true, install: true,
                              override_options: ['optimization=2', 'warning_level=0', 'werror=false', 'unity=off'])
yaml_cpp_dep = declare_dependency(link_with: yaml_cpp_lib, include_directories: include, compile_args: static)
