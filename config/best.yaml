# The weight of each cue of `--method best`. benchmarks/fit_best.py writes this file.
known:
  known: 0.9
  one: 3.05
  learned: -1.15
  probed: 0.14
  known_over_names: 0.61
  known_over_clutter: 1.66
  known_over_object: 0.48
  known_over_generic: 0.22
  mscal: 0.77
  whole: 1.63
  agreement: 0.58
  distinct: 3.99
  no_group: 1.94
  not_tiny: 0.21
unknown:
  one: 2.48
  learned: 0.41
  probed: -0.49
  not_known: 4.82
  names_over_known: 1.99
  street_over_clutter: 1.26
  free: 1.97
  not_tiny: 0.33
nameless:
  thing: 0.42
  generic_over_scenery: 5.53
  whole: 3.19
  agreement: 1.21
  distinct: 6.77
named:
  name: 0.92
  one: -3.01
  probe: 0.71
known on streets:
  one: 0.43
named on streets:
  one: -1.64
unknown on streets:
  one: 3.25
  not_known: 5.37
  street_over_scenery: 1.3
  not_raised: 10.3
  grounded: 0.45
  not_huge: 0.62
  not_flat: 0.1
