# The weight of each cue of `--method best`. `ovow fit` writes this file.
known:
  known: 0.83
  one: 2.37
  learned: -0.68
  probed: 0.26
  known_over_names: 0.73
  known_over_clutter: 1.4
  known_over_object: 0.52
  known_over_generic: 0.28
  mscal: 0.62
  whole: 1.39
  agreement: 0.56
  distinct: 2.77
  no_group: 2.13
  not_tiny: 0.24
unknown:
  one: 0.76
  learned: 0.08
  probed: -0.22
  not_known: 5.38
  names_over_known: 2.48
  street_over_clutter: 1.42
  free: 1.65
  not_tiny: 0.34
nameless:
  thing: 0.24
  generic_over_scenery: 3.79
  whole: 2.03
  agreement: 1.43
  distinct: 5.49
named:
  name: 0.93
  one: -1.21
  probe: 0.59
known on streets:
  one: 0.28
named on streets:
  one: -0.92
unknown on streets:
  one: 2.72
  not_known: 0.91
  street_over_scenery: 2.05
  not_raised: 6.93
  grounded: 0.53
  not_huge: 0.3
  not_flat: 0.23
