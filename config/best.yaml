# The weight of each cue of `--method best`. benchmarks/fit_best.py writes this file.
known:
  known: 0.9
  one: 2.95
  learned: -1.1
  probed: 0.2
  known_over_names: 0.57
  known_over_clutter: 1.69
  known_over_object: 0.45
  known_over_generic: 0.19
  mscal: 0.81
  whole: 1.64
  agreement: 0.61
  distinct: 3.92
  no_group: 1.9
  not_tiny: 0.2
unknown:
  one: 2.38
  learned: 0.4
  probed: -0.32
  not_known: 4.83
  names_over_known: 1.7
  street_over_clutter: 1.37
  free: 1.83
  not_tiny: 0.31
nameless:
  thing: 0.42
  generic_over_scenery: 5.32
  whole: 3.68
  agreement: 1.2
  distinct: 6.33
named:
  name: 0.89
  one: -3.05
  probe: 0.72
known on streets:
  one: 0.49
named on streets:
  one: -1.56
unknown on streets:
  one: 3.23
  not_known: 5.14
  street_over_scenery: 1.39
  not_raised: 10.05
  grounded: 0.45
  not_huge: 0.62
  not_flat: 0.11
