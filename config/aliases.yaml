# Which class names a data set's category answers to, beside its own. Letter case, spaces, hyphens and underscores
# never matter, so VOC's diningtable is "dining table" without an entry.

# Names for one thing.
same:
  - [airplane, aeroplane]
  - [motorcycle, motorbike]
  - [couch, sofa]
  - [tv, tvmonitor, television]
  - [person, pedestrian]
  - [traffic cone, cone]

# A category belongs to the first of its names that the detector knows. The first is its prompt in nu-OWODB.
kinds:
  vehicle.bicycle: [bicycle, vehicle]
  vehicle.motorcycle: [motorcycle, vehicle]
  vehicle.car: [car, vehicle]
  vehicle.bus.bendy: [articulated bus, bus, vehicle]
  vehicle.bus.rigid: [rigid bus, bus, vehicle]
  vehicle.truck: [truck, vehicle]
  vehicle.emergency.ambulance: [ambulance, vehicle]
  vehicle.emergency.police: [police car, car, vehicle]
  vehicle.construction: [construction vehicle, vehicle]
  vehicle.trailer: [trailer, vehicle]
  human.pedestrian.adult: [adult, pedestrian]
  human.pedestrian.child: [child, pedestrian]
  human.pedestrian.police_officer: [police officer, pedestrian]
  human.pedestrian.construction_worker: [construction worker, pedestrian]
  # These three box the device, and the nuScenes detection benchmark does not count them as pedestrians either.
  human.pedestrian.wheelchair: [wheelchair]
  human.pedestrian.stroller: [stroller]
  human.pedestrian.personal_mobility: [scooter, personal mobility]
  movable_object.barrier: [barrier]
  movable_object.trafficcone: [traffic cone]
  movable_object.pushable_pullable: [pushable and pullable object]
  movable_object.debris: [debris]
  static_object.bicycle_rack: [bicycle rack]
