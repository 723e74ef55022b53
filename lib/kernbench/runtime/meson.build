sources = files('context.cpp', 'launch.cpp', 'placement.cpp', 'requirements.cpp', 'result.cpp', 'tensor_store.cpp')
headers = files(
  'context.hpp', 'context_impl.hpp', 'context_options.hpp', 'kernel_registry.hpp', 'placement.hpp', 'requirements.hpp', 'result.hpp',
  'tensor.hpp', 'tensor_store.hpp',
)
