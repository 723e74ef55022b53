sources = files(
  'config_reader.cpp', 'document.cpp', 'document_builder.cpp', 'document_file.cpp', 'document_text.cpp',
  'json_parser.cpp', 'links.cpp', 'scalar.cpp', 'topology.cpp', 'topology_file.cpp', 'topology_keys.cpp',
  'yaml_parser.cpp',
)
headers = files(
  'config_reader.hpp', 'document.hpp', 'document_file.hpp', 'links.hpp', 'scalar.hpp', 'technology.hpp',
  'topology.hpp', 'topology_file.hpp',
)

# Built in, so that a preset's name works from any folder.
presets = {'default': meson.project_source_root() / 'topology.yaml'}
foreach name : ['wormhole', 'wormhole_n150', 'a100_nvlink', 'h100_nvlink', 'h100_sxm']
  presets += {name: 'presets' / name + '.yaml'}
endforeach
preset_table = []
foreach name, file : presets
  preset_table += '  presets.add("@0@", R"yaml(@1@)yaml");'.format(name, import('fs').read(file))
endforeach
sources += configure_file(input: 'presets.cpp.in', output: 'presets.cpp',
                          configuration: {'presets': '\n'.join(preset_table)})
