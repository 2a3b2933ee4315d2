# Parameters of converter_node. Copy this file and pass it as params_file:=FILE; launch arguments win over it.
# `ros2 launch ovow convert.launch.py --show-args` lists every parameter.
/**/converter_node:
  ros__parameters:
    storage: sqlite3
    # root: /data/nuscenes
    # out: bags             # or live: true
    # cameras: [CAM_FRONT, CAM_BACK]
