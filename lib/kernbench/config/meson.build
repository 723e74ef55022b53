sources = files('topology.cpp')
headers = files(
  'config_reader.hpp', 'document.hpp', 'document_file.hpp', 'scalar.hpp', 'topology.hpp', 'topology_file.hpp',
)
