# nu-OWODB, on nuImages. nuScenes has the same categories.
# Each task maps a category of the data set to its prompt.
tasks:
  # 1: vehicles
  - vehicle.bicycle: bicycle
    vehicle.motorcycle: motorcycle
    vehicle.car: car
    vehicle.bus.bendy: articulated bus
    vehicle.bus.rigid: rigid bus
    vehicle.truck: truck
    vehicle.emergency.ambulance: ambulance
    vehicle.emergency.police: police car
    vehicle.construction: construction vehicle
    vehicle.trailer: trailer
  # 2: pedestrians
  - human.pedestrian.adult: adult
    human.pedestrian.child: child
    human.pedestrian.wheelchair: wheelchair
    human.pedestrian.stroller: stroller
    human.pedestrian.personal_mobility: scooter
    human.pedestrian.police_officer: police officer
    human.pedestrian.construction_worker: construction worker
  # 3: obstacles
  - movable_object.barrier: barrier
    movable_object.trafficcone: traffic cone
    movable_object.pushable_pullable: pushable and pullable object
    movable_object.debris: debris
    static_object.bicycle_rack: bicycle rack
    animal: animal
