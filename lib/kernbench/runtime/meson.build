sources = files()
headers = files('context.hpp', 'context_options.hpp', 'placement.hpp', 'result.hpp', 'tensor.hpp')
