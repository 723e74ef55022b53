# Stock kernels use only the library's installed headers, and are installed as <kernbench/kernels/...>; in this tree
# the link lib/kernbench/kernels gives them the same path. Each folder's meson.build sets `sources` and `headers`.
parts = []
foreach folder : ['attention', 'gemm', 'collective', 'transfers', 'examples', 'stock']
  subdir(folder)
  install_headers(headers, subdir: 'kernbench/kernels' / folder)
  if sources.length() > 0
    parts += static_library(folder, sources, dependencies: [core_dep, eigen_dep], pic: true,
                            override_options: library_options)
  endif
endforeach

kernels_lib = static_library('kernbench_kernels', link_whole: parts, pic: true, install: true)
kernels_dep = declare_dependency(link_with: kernels_lib, dependencies: core_dep)
