# The weight of each cue. `ovow fit` writes this file.
base:
  known on streets: {}
  known: {}
  obstacle:
    one: -3.82
    obstacle: 0.67
    obstacle_in_core: 0.63
    obstacle_around: -1.53
    fits_a_region: 1.55
    regions_agree: 2.4
    road_below: 0.22
    road_ahead: 0.16
    road_around: 1.69
    object_here: 1.06
    generic: 0.19
    candidates_agree: 1.91
    region: 2.8
    like_a_candidate: 4.41
    seen_closer: -0.44
    inside_known: -4.12
    road_user: -0.53
  own on streets:
    second_look: -1.77
    ground_in_core: -3.44
  own:
    second_look: -0.29
  repeats on streets:
    part: -1.61
    one_of_a_herd: -0.44
  repeats:
    part: -0.08
best:
  known on streets:
    one: -0.0
    known_odds: -0.2
    standing: 0.05
    one_person: 1.87
    ground_in_core: -1.98
    ground_ahead: 0.61
    known_in_another_view: 0.71
    inside_known: -1.0
    second_look: -1.26
    seen_closer: -1.02
    not_tiny: 2.48
    seen_twice: -0.45
  known:
    seen_twice: -0.45
    second_look: -0.52
    one_person: 2.23
    known_in_another_view: 0.94
  obstacle:
    one: -4.29
    obstacle: 0.52
    obstacle_in_core: 0.55
    obstacle_around: -0.83
    fits_a_region: 1.14
    regions_agree: 1.45
    road_below: 0.21
    road_ahead: 0.59
    road_around: 2.18
    object_here: 0.79
    generic: 0.08
    candidates_agree: 0.94
    region: 1.96
    like_a_candidate: 4.18
    seen_closer: -0.52
    inside_known: -0.82
    road_user: -0.44
    street_over_clutter: 0.75
    least_unknown: 0.22
    no_group: 0.8
  own on streets:
    second_look: -2.34
    ground_in_core: -4.19
  own:
    second_look: -1.06
  repeats on streets:
    part: -1.47
    one_of_a_herd: -2.49
  repeats:
    part: -0.28
