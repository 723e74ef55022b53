sources = files('bench.cpp', 'replay.cpp', 'transfer_file.cpp')
headers = files('bench.hpp', 'transfers.hpp')
