sources = files('cost_model.cpp')
headers = files('cost_model.hpp', 'epilogue_scope.hpp', 'port.hpp')
