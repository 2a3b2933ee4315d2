# Road users. Whatever else stands on the road, such as cones, barriers, debris and animals, is unknown.
classes:
  - car
  - truck
  - bus
  - trailer
  - construction vehicle
  - motorcycle
  - bicycle
  - pedestrian: [pedestrian, person]
