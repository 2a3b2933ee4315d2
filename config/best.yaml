# The weight of each cue of `--method best`. benchmarks/fit_best.py writes this file.
known:
  known: 0.87
  one: 2.63
  learned: -0.71
  probed: 0.01
  known_over_names: 0.65
  known_over_clutter: 1.19
  known_over_object: 0.61
  known_over_generic: 0.22
  mscal: 0.51
  whole: 1.35
  agreement: 0.63
  distinct: 3.38
  no_group: 1.9
  not_tiny: 0.2
unknown:
  one: 1.44
  learned: 0.18
  probed: -0.36
  not_known: 6.24
  names_over_known: 1.7
  street_over_clutter: 1.26
  free: 1.86
  not_tiny: 0.21
nameless:
  thing: 0.42
  generic_over_scenery: 2.93
  whole: 2.82
  agreement: 1.56
  distinct: 5.9
named:
  name: 0.85
  one: -1.97
  probe: 0.68
known on streets:
  one: 0.22
named on streets:
  one: -1.21
unknown on streets:
  one: 3.03
  not_known: 0.9
  street_over_scenery: 2.97
  not_raised: 7.95
  grounded: 0.56
  not_huge: 0.17
  not_flat: 0.19
