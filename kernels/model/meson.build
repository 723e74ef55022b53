sources = files(
  'built_in.cpp', 'checkpoint.cpp', 'config.cpp', 'description.cpp', 'family.cpp', 'keys.cpp', 'read_attention.cpp',
  'quantize.cpp', 'read_feed_forward.cpp', 'read_forward.cpp', 'read_layer_kinds.cpp', 'read_quantization.cpp',
  'read_recurrent.cpp', 'rotary.cpp', 'safetensors.cpp', 'weight_format.cpp', 'weights.cpp',
)
headers = files(
  'activation.hpp', 'checkpoint.hpp', 'config.hpp', 'description.hpp', 'quantize.hpp', 'rotary.hpp', 'safetensors.hpp',
  'weight_format.hpp', 'weights.hpp',
)

sources += configure_file(input: 'families_text.cpp.in', output: 'families_text.cpp',
                          configuration: {'families': import('fs').read('families.yaml')})
