sources = files('address.cpp', 'op.cpp', 'view.cpp')
headers = files(
  'address.hpp', 'fault.hpp', 'link_usage.hpp', 'math_op.hpp', 'observer.hpp', 'op.hpp', 'step.hpp', 'view.hpp',
)
