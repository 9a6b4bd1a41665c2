- id: stackwright-check-lock
  name: stackwright check
  description: Says whether the lock will run on the project's targets. It needs stackwright on PATH.
  language: system
  entry: stackwright check
  args: [--quick, uv.lock]
  pass_filenames: false
  files: (^|/)(uv\.lock|pyproject\.toml|stackwright\.toml|pylock(\.[^/]+)?\.toml|requirements[^/]*\.txt)$
