sources = files('bench_test.cpp', 'config_test.cpp', 'weights_test.cpp')
suites += ['reference']
deps += kernels_dep

describe_models = executable('describe_models', 'describe.cpp', dependencies: kernels_dep,
                             override_options: ['optimization=0'])
transformers_python = get_option('transformers_python')
foreach name, args : {'model_transformers': [files('compare.py'), describe_models],
                      'model_logits': [files('compare_logits.py'), kernbench_exe]}
  if transformers_python == ''
    test(name, find_program('sh'), args: ['-c', 'echo needs -Dtransformers_python; exit 77'], suite: 'reference')
  else
    test(name, find_program(transformers_python), args: ['-B', args], suite: 'reference', timeout: 1800)
  endif
endforeach
