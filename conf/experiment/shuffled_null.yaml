# @package _global_
# The same lists under ten random permutations of the categories:  jaxwalk run +experiment=shuffled_null
shuffle_categories: true
hydra:
  mode: MULTIRUN
  sweeper:
    params:
      null_seed: range(10)
