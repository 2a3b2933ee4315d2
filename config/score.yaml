# The weight of each cue. `ovow fit` writes this file.
base:
  known on streets: {}
  known: {}
  obstacle:
    one: -2.45
    obstacle: 0.51
    obstacle_in_core: 0.5
    obstacle_around: -0.67
    fits_a_region: 1.93
    regions_agree: 2.9
    road_below: 0.2
    road_ahead: 0.05
    road_around: 0.81
    ground_around: 0.85
    object_here: 1.05
    generic: 0.22
    candidates_agree: 1.75
    region: 1.84
    like_a_candidate: 2.69
    seen_closer: -0.41
    inside_known: -3.53
    road_user: -0.52
  own on streets:
    second_look: -1.21
    ground_in_core: -1.7
  own:
    second_look: -0.42
  repeats:
    part: -1.82
    one_of_a_herd: -0.49
best:
  known on streets:
    one: 0.18
    known_odds: -0.12
    standing: 0.04
    one_person: 1.72
    ground_in_core: -1.1
    ground_ahead: 0.39
    known_in_another_view: 0.32
    inside_known: -0.87
    second_look: -1.08
    seen_closer: -0.73
    not_tiny: 1.21
    seen_twice: -0.33
  known:
    second_look: -0.29
  obstacle:
    one: -3.26
    obstacle: 0.44
    obstacle_in_core: 0.43
    obstacle_around: -0.52
    fits_a_region: 1.27
    regions_agree: 1.73
    road_below: 0.32
    road_ahead: 0.25
    road_around: 1.23
    ground_around: 0.82
    object_here: 0.7
    generic: 0.11
    candidates_agree: 1.08
    region: 1.58
    like_a_candidate: 2.69
    seen_closer: -0.33
    inside_known: -0.83
    road_user: -0.35
    street_over_clutter: 0.81
    least_unknown: 0.23
    no_group: 0.66
  own on streets:
    second_look: -1.7
    ground_in_core: -2.03
  own:
    second_look: -1.22
  repeats:
    part: -1.49
    one_of_a_herd: -1.77
