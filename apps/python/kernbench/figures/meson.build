figure_files = files('__init__.py', '__main__.py', 'bars.py', 'cases.py', 'curves.py', 'fields.py', 'files.py', 'main.py',
                     'mesh.py', 'page.py', 'pareto.py', 'query.py', 'results.py', 'roofline.py', 'serving.py',
                     'style.py', 'units.py')
py.install_sources(figure_files, subdir: 'kernbench/figures')
foreach file : figure_files
  python_package += fs.copyfile(file)
endforeach
