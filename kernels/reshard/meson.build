sources = files('messages.cpp', 'overlap.cpp', 'plan.cpp', 'reshard.cpp')
headers = files('overlap.hpp', 'plan.hpp', 'reshard.hpp', 'teams.hpp')
