# From the repository's root: conda env create -f environment.yml
name: wellfed
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.11
  - pip
  - pip:
      - -r requirements.txt
      - -e .
