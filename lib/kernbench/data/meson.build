sources = files()
headers = files('data_executor.hpp', 'host_array.hpp', 'memory_store.hpp')
