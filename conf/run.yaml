# `jaxwalk run`: one model. `jaxwalk run --help` lists the other keys.
defaults:
  - jaxwalk
  - _self_
  - data: embedded # or usf, the paper's network, or custom
  - model: null # a preset of transition and rho, from model/

transition: weighted
rho: ${default_rho:} # 0.05, or 0 with data=custom
walks: 10000
steps: 1750
seed: 0
switch: fluid
out: null # a new directory under outputs/
