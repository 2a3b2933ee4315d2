# The weight of each cue of `--method best`. benchmarks/fit_best.py writes this file.
known:
  known: 0.92
  one: 3.0
  learned: -0.66
  probed: 0.1
  known_over_names: 0.57
  known_over_clutter: 1.69
  known_over_object: 0.45
  known_over_generic: 0.16
  mscal: 0.84
  whole: 1.54
  agreement: 0.58
  distinct: 3.91
  no_group: 2.42
  not_tiny: 0.19
unknown:
  one: 2.68
  learned: 0.22
  probed: -0.31
  not_known: 6.23
  names_over_known: 1.99
  street_over_clutter: 1.17
  free: 2.43
  not_tiny: 0.31
nameless:
  thing: 0.47
  generic_over_scenery: 4.71
  whole: 3.66
  agreement: 1.19
  distinct: 6.71
named:
  name: 0.89
  one: -3.37
  probe: 0.72
known on streets:
  one: 0.4
named on streets:
  one: -1.55
unknown on streets:
  one: 3.22
  not_known: 4.71
  street_over_scenery: 1.79
  not_raised: 9.54
  grounded: 0.44
  not_huge: 0.71
  not_flat: 0.09
