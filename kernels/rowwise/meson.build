sources = files('argmax.cpp', 'elementwise.cpp', 'embedding.cpp', 'heads.cpp', 'layer_norm.cpp', 'pick.cpp',
                'rms_norm.cpp', 'rope.cpp', 'split_norm.cpp', 'streaming.cpp')
headers = files('argmax.hpp', 'elementwise.hpp', 'embedding.hpp', 'heads.hpp', 'layer_norm.hpp', 'pick.hpp',
                'rms_norm.hpp', 'rope.hpp', 'split_norm.hpp', 'streaming.hpp')
