sources = files('engine_test.cpp', 'fabric_test.cpp', 'message_test.cpp', 'transfer_test.cpp')
