# The base config of every command.
defaults:
  - keys # every key of the command, at its default
  - _self_
  - override hydra/job_logging: none

hydra:
  # A command creates its output directory after validating its input. If `dir` is overridden, it writes there.
  run:
    dir: ${hydra.runtime.cwd}
  # run.json records the config, so .hydra/ is not needed.
  output_subdir: null
