sources = files('stock.cpp')
headers = files('stock.hpp')
