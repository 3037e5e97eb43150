# @package _global_
transition: uniform
rho: 0.0
