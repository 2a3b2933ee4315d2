# The weight of each cue. `ovow fit` writes this file.
base:
  known on streets: {}
  known: {}
  obstacle:
    one: -2.34
    obstacle: 0.42
    obstacle_in_core: 0.43
    obstacle_around: -1.24
    fits_a_region: 2.04
    regions_agree: 3.54
    road_below: 0.28
    road_ahead: 0.15
    road_around: 0.82
    ground_around: 0.66
    object_here: 1.3
    generic: 0.23
    candidates_agree: 2.07
    region: 1.96
    like_a_candidate: 2.82
    seen_closer: -0.47
    inside_known: -3.84
    road_user: -0.33
  own on streets:
    second_look: -0.78
    ground_in_core: -1.08
  own:
    second_look: -0.46
  repeats:
    part: -0.66
    one_of_a_herd: -1.49
best:
  known on streets:
    one: 0.19
    known_odds: -0.12
    standing: 0.03
    one_person: 1.68
    ground_in_core: -1.13
    ground_ahead: 0.39
    known_in_another_view: 0.27
    inside_known: -0.86
    second_look: -1.08
    seen_closer: -0.71
    not_tiny: 1.24
    seen_twice: -0.3
  known:
    second_look: -0.25
  obstacle:
    one: -3.38
    obstacle: 0.43
    obstacle_in_core: 0.43
    obstacle_around: -0.53
    fits_a_region: 1.12
    regions_agree: 1.84
    road_below: 0.27
    road_ahead: 0.29
    road_around: 1.19
    ground_around: 0.85
    object_here: 0.69
    generic: 0.13
    candidates_agree: 1.15
    region: 1.59
    like_a_candidate: 2.79
    seen_closer: -0.3
    inside_known: -0.94
    road_user: -0.34
    street_over_clutter: 0.83
    least_unknown: 0.23
    no_group: 0.46
  own on streets:
    second_look: -1.58
    ground_in_core: -1.93
  own:
    second_look: -1.21
  repeats:
    part: -1.37
    one_of_a_herd: -1.83
