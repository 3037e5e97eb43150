# @package _global_
transition: weighted
rho: 0.0
