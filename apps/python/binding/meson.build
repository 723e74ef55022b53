binding_deps = [kernels_dep, py.dependency(include_type: 'system'), pybind11_dep]
binding_settings = {'pic': true, 'gnu_symbol_visibility': 'inlineshidden', 'dependencies': binding_deps}

# A kernel's every command passes through the first part. pybind11 is slow to optimise, so the rest is not.
binding_parts = [
  static_library('binding_kernels', 'control.cpp', 'convert.cpp', 'driver.cpp', 'errors.cpp', 'language.cpp',
                 'views.cpp', kwargs: binding_settings),
  static_library('binding_host', 'attention.cpp', 'benches.cpp', 'ccl.cpp', 'commands.cpp', 'context.cpp',
                 'gemm.cpp', 'moe.cpp', 'placements.cpp', 'reshard.cpp', 'result.cpp', 'rowwise.cpp', 'step.cpp',
                 'topology.cpp', 'vigil.cpp', kwargs: binding_settings, override_options: ['optimization=0']),
]
module_source = files('module.cpp')
