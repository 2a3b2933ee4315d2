# The weight of each cue. `ovow fit` writes this file.
base:
  known on streets: {}
  known: {}
  obstacle:
    one: -2.0
    obstacle: 0.43
    obstacle_in_core: 0.44
    obstacle_around: -1.23
    fits_a_region: 1.95
    regions_agree: 3.33
    road_below: 0.23
    road_ahead: 0.09
    road_around: 0.92
    ground_around: 0.72
    object_here: 1.33
    generic: 0.23
    candidates_agree: 2.01
    region: 1.98
    like_a_candidate: 2.61
    seen_closer: -0.45
    inside_known: -3.69
    road_user: -0.21
  own on streets:
    second_look: -0.77
    ground_in_core: -1.14
  own:
    second_look: -0.42
  repeats:
    part: -0.8
    one_of_a_herd: -1.4
best:
  known on streets:
    one: 0.18
    known_odds: -0.12
    standing: 0.02
    one_person: 1.73
    ground_in_core: -1.12
    ground_ahead: 0.39
    known_in_another_view: 0.28
    inside_known: -0.86
    second_look: -1.08
    seen_closer: -0.71
    not_tiny: 1.19
    seen_twice: -0.3
  known:
    second_look: -0.26
  obstacle:
    one: -3.46
    obstacle: 0.43
    obstacle_in_core: 0.43
    obstacle_around: -0.53
    fits_a_region: 1.19
    regions_agree: 1.8
    road_below: 0.28
    road_ahead: 0.26
    road_around: 1.21
    ground_around: 0.83
    object_here: 0.69
    generic: 0.12
    candidates_agree: 1.14
    region: 1.62
    like_a_candidate: 2.83
    seen_closer: -0.31
    inside_known: -0.94
    road_user: -0.32
    street_over_clutter: 0.84
    least_unknown: 0.23
    no_group: 0.49
  own on streets:
    second_look: -1.57
    ground_in_core: -1.9
  own:
    second_look: -1.23
  repeats:
    part: -1.33
    one_of_a_herd: -1.85
