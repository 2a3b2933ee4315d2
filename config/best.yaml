# The weight of each cue of `--method best`. benchmarks/fit_best.py writes this file.
known:
  known: 0.91
  one: 3.03
  learned: -0.64
  probed: -0.09
  known_over_names: 0.64
  known_over_clutter: 1.66
  known_over_object: 0.44
  known_over_generic: 0.17
  mscal: 0.78
  whole: 1.57
  agreement: 0.59
  distinct: 4.01
  no_group: 2.42
  not_tiny: 0.2
unknown:
  one: 2.25
  learned: 0.23
  probed: -0.19
  not_known: 5.96
  names_over_known: 1.55
  street_over_clutter: 1.26
  free: 2.14
  not_tiny: 0.31
nameless:
  thing: 0.41
  generic_over_scenery: 5.64
  whole: 3.53
  agreement: 1.23
  distinct: 6.19
named:
  name: 0.86
  one: -3.08
  probe: 0.76
known on streets:
  one: 0.52
named on streets:
  one: -1.6
unknown on streets:
  one: 3.22
  not_known: 5.19
  street_over_scenery: 1.68
  not_raised: 9.37
  grounded: 0.44
  not_huge: 0.63
  not_flat: 0.09
