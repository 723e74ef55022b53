sources = files('context.cpp', 'launch.cpp', 'placement.cpp', 'result.cpp', 'tensor_store.cpp')
headers = files(
  'context.hpp', 'context_impl.hpp', 'context_options.hpp', 'kernel_registry.hpp', 'placement.hpp', 'result.hpp',
  'tensor.hpp', 'tensor_store.hpp',
)
