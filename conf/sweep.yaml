# `jaxwalk sweep`: every combination of transition, jump, rho and steps. `jaxwalk sweep --help` lists the other keys.
defaults:
  - jaxwalk
  - _self_
  - data: embedded
  - model: null

transition: [weighted]
jump: [null] # through_cue if jump_to=cue, and otherwise to_cue
rho: ${default_rho:} # 0.05, or 0 with data=custom
steps: [1750]
walks: 10000 # for each condition
exact: true
seed: 0
out: null # name a directory, and the same command resumes there
