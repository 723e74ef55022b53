sources = files('asio_test.cpp', 'simulation_test.cpp', 'task_test.cpp')
