name: Check a lock with Stackwright
description: Says whether a uv.lock, a pylock.toml or a pinned requirements file will run on your GPUs

inputs:
  lock:
    description: The path of the lock
    default: uv.lock
  gpus:
    description: The GPUs that it has to run on, separated by commas. Without them, the project's targets count
    default: ""
  driver:
    description: The NVIDIA driver there, such as 535
    default: ""
  arguments:
    description: More arguments for `stackwright check`, one on each line, such as --all-extras or --glibc=2.28
    default: ""
  install:
    description: >-
      What pip installs Stackwright from, such as the URL of a release's wheel. Without it, the
      stackwright on PATH is used, or else this repository is compiled
    default: ""
  cache:
    description: Whether to keep what was read of the wheels for later runs
    default: "true"

runs:
  using: composite
  steps:
    - if: inputs.cache == 'true'
      uses: actions/cache@v4
      with:
        path: ${{ runner.temp }}/stackwright-cache/store-v1
        key: stackwright-${{ runner.arch }}-${{ hashFiles(inputs.lock) }}
        restore-keys: stackwright-${{ runner.arch }}-
    # The inputs go through variables, so that the shell never reads them as code.
    - shell: bash
      run: '"$GITHUB_ACTION_PATH/scripts/check-lock-action"'
      env:
        INPUT_LOCK: ${{ inputs.lock }}
        INPUT_GPUS: ${{ inputs.gpus }}
        INPUT_DRIVER: ${{ inputs.driver }}
        INPUT_ARGUMENTS: ${{ inputs.arguments }}
        INPUT_INSTALL: ${{ inputs.install }}
