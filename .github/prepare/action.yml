name: Prepare
description: Make room for the libraries, and restore the models
runs:
  using: composite
  steps:
    - if: runner.os == 'Linux'
      shell: bash
      run: |
        sudo rm -rf /usr/local/lib/android /usr/share/dotnet
        sudo apt-get update -qq
        sudo apt-get install -y -qq fonts-noto-cjk
    - uses: actions/cache@v4
      with:
        path: ~/.cache/huggingface/hub
        key: models-${{ runner.os }}-${{ hashFiles('utils/wellfed/_hub.py') }}
