# The weight of each cue. `ovow fit` writes this file.
base:
  known on streets: {}
  known: {}
  obstacle:
    one: -2.62
    obstacle: 0.5
    obstacle_in_core: 0.5
    obstacle_around: -0.59
    fits_a_region: 1.99
    regions_agree: 3.08
    road_below: 0.17
    road_ahead: 0.05
    road_around: 0.81
    ground_around: 0.79
    object_here: 1.04
    generic: 0.22
    candidates_agree: 1.81
    region: 1.89
    like_a_candidate: 2.8
    seen_closer: -0.43
    inside_known: -3.57
    road_user: -0.53
  own on streets:
    second_look: -1.22
    ground_in_core: -1.66
  own:
    second_look: -0.42
  repeats:
    part: -1.78
    one_of_a_herd: -0.78
best:
  known on streets:
    one: 0.21
    known_odds: -0.12
    standing: 0.04
    one_person: 1.7
    ground_in_core: -1.07
    ground_ahead: 0.37
    known_in_another_view: 0.33
    inside_known: -0.89
    second_look: -1.08
    seen_closer: -0.69
    not_tiny: 1.25
    seen_twice: -0.35
  known:
    second_look: -0.3
  obstacle:
    one: -3.31
    obstacle: 0.44
    obstacle_in_core: 0.43
    obstacle_around: -0.54
    fits_a_region: 1.25
    regions_agree: 1.75
    road_below: 0.33
    road_ahead: 0.26
    road_around: 1.22
    ground_around: 0.83
    object_here: 0.69
    generic: 0.1
    candidates_agree: 1.11
    region: 1.58
    like_a_candidate: 2.67
    seen_closer: -0.34
    inside_known: -0.83
    road_user: -0.36
    street_over_clutter: 0.82
    least_unknown: 0.23
    no_group: 0.7
  own on streets:
    second_look: -1.73
    ground_in_core: -2.04
  own:
    second_look: -1.21
  repeats:
    part: -1.48
    one_of_a_herd: -1.76
