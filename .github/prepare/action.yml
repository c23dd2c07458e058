name: Prepare
description: Make room for the libraries, mend the runner's name lookups, and restore the models
runs:
  using: composite
  steps:
    - if: runner.os == 'Linux'
      shell: bash
      run: |
        sudo rm -rf /usr/local/lib/android /usr/share/dotnet
        sudo apt-get update -qq
        sudo apt-get install -y -qq fonts-liberation fonts-noto-cjk
    # torchrun looks up its own host seven times, and on these runners each lookup stalls for over
    # 30 s. Their name ends in .local, which /etc/hosts cannot answer, so it is replaced. Python's
    # getfqdn also makes a reverse lookup, which stalls even for 127.0.0.1, so it is replaced too.
    - if: runner.os == 'macOS'
      shell: bash
      run: |
        sudo scutil --set HostName runner
        printf '\n127.0.0.1 runner\n::1 runner\n' | sudo tee -a /etc/hosts
        sudo dscacheutil -flushcache
        library=$(python -c 'import sysconfig; print(sysconfig.get_path("stdlib"))')
        sudo tee "$library/sitecustomize.py" <<'PYTHON'
        import socket

        socket.getfqdn = lambda name="": name or socket.gethostname()
        PYTHON
    - uses: actions/cache@v4
      with:
        path: ~/.cache/huggingface/hub
        key: models-${{ runner.os }}-${{ hashFiles('utils/wellfed/_hub.py') }}
