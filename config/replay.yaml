# Parameters of replay.launch.py. Copy this file and pass it as params_file:=FILE; launch arguments win over it.
/**/replay_node:
  ros__parameters:
    wait: true  # for the detector to load

/**/detector_node:
  ros__parameters:
    use_sim_time: true
    cameras:  # those of a converted bag
      - /cam_front/image_raw/compressed
      - /cam_front_left/image_raw/compressed
      - /cam_front_right/image_raw/compressed
      - /cam_back/image_raw/compressed
      - /cam_back_left/image_raw/compressed
      - /cam_back_right/image_raw/compressed
