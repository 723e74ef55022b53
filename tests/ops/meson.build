sources = files('view_test.cpp')
