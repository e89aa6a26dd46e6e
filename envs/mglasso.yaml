# The libraries that the jobs import. mglasso itself comes from where the workflow is.
# Each has the version in requirements.txt, or else the nearest below it on conda-forge.
channels:
  - conda-forge
dependencies:
  - python=3.12.15
  - anndata=0.13.4
  - fonttools=4.67.0
  - geoparse=2.0.4
  - jinja2=3.1.6
  - lazy-loader=0.6
  - libparquet=25.0.0
  - llvmlite=0.50.0
  - matplotlib-base=3.11.2
  - networkx=3.6.1
  - numba=0.68.0
  - numpy=2.4.6
  - pandas=3.0.6
  - psutil=7.2.2
  - pyarrow-core=25.0.0
  - python-isal=1.8.0
  - requests=2.34.2
  - scikit-learn=1.9.1
  - scipy=1.17.1
  - six=1.17.0
  - snowballstemmer=3.1.1
  - tenacity=9.2.1
  - threadpoolctl=3.7.0
  - tqdm=4.70.1
  - urllib3=2.8.0
  - pip
  - pip:
      - python-calamine==0.12.0  # conda-forge has none this new
