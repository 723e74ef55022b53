project('kernbench', 'cpp',
  version: '0.1.0',
  meson_version: '>=1.0.1',
  default_options: ['cpp_std=c++20', 'optimization=2', 'debug=false', 'warning_level=3', 'unity=on', 'unity_size=20'],
)

# A subproject builds only the libraries that its parent links, and installs nothing. A wheel holds only the Python
# package and the command.
standalone = not meson.is_subproject() and not get_option('wheel')

# A subproject's default_options are ignored, and an unoptimised simulator is ten times slower.
library_options = ['cpp_std=c++20']
if meson.is_subproject()
  library_options += ['optimization=2', 'unity=on', 'unity_size=20']
endif

# Fused multiply-adds would make simulated times depend on the host's instruction set.
add_project_arguments('-ffp-contract=off', language: 'cpp')

# Position-independent code would otherwise never have one of our functions inlined into another.
add_project_arguments('-fno-semantic-interposition', language: 'cpp')

# A unity build includes its sources, and g++ then takes their file-local types for a header's.
add_project_arguments(meson.get_compiler('cpp').get_supported_arguments('-Wno-subobject-linkage'), language: 'cpp')

# Boost 1.74 does not notice that clang has standard coroutines, so we and our users tell it.
asio_flags = ['-DBOOST_ASIO_HAS_CO_AWAIT=1', '-DBOOST_ASIO_HAS_STD_COROUTINE=1']
boost_dep = dependency('boost', version: '>=1.74', include_type: 'system')
threads_dep = dependency('threads')
fmt_dep = dependency('fmt', version: '>=9', include_type: 'system')
yaml_dep = dependency('yaml-cpp', version: '>=0.7', include_type: 'system')
eigen_dep = dependency('eigen3', version: '>=3.4', include_type: 'system')
json_dep = dependency('nlohmann_json', version: '>=3.11', include_type: 'system')
cli11_dep = dependency('CLI11', version: '>=2.1', include_type: 'system', required: not meson.is_subproject(),
                       allow_fallback: true)

subdir('lib')
subdir('kernels')

meson.override_dependency('kernbench', kernels_dep)
if cli11_dep.found()
  meson.override_dependency('kernbench-cli', declare_dependency(dependencies: [cli_dep, kernels_dep]))
endif

if not meson.is_subproject()
  subdir('apps')
endif
if standalone
  subdir('lib/package')
  subdir('tests')
endif
