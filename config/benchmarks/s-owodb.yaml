# S-OWODB, on COCO: no supercategory is split between tasks.
# Each task maps a category of the data set to its prompt.
tasks:
  # 1: person, vehicles and animals
  - person: person
    bicycle: bicycle
    car: car
    motorcycle: motorcycle
    airplane: airplane
    bus: bus
    train: train
    truck: truck
    boat: boat
    bird: bird
    cat: cat
    dog: dog
    horse: horse
    sheep: sheep
    cow: cow
    elephant: elephant
    bear: bear
    zebra: zebra
    giraffe: giraffe
  # 2: outdoor, accessories, furniture and appliances
  - traffic light: traffic light
    fire hydrant: fire hydrant
    stop sign: stop sign
    parking meter: parking meter
    bench: bench
    backpack: backpack
    umbrella: umbrella
    handbag: handbag
    tie: tie
    suitcase: suitcase
    chair: chair
    couch: couch
    potted plant: potted plant
    bed: bed
    dining table: dining table
    toilet: toilet
    microwave: microwave
    oven: oven
    toaster: toaster
    sink: sink
    refrigerator: refrigerator
  # 3: sports and food
  - frisbee: frisbee
    skis: skis
    snowboard: snowboard
    sports ball: sports ball
    kite: kite
    baseball bat: baseball bat
    baseball glove: baseball glove
    skateboard: skateboard
    surfboard: surfboard
    tennis racket: tennis racket
    banana: banana
    apple: apple
    sandwich: sandwich
    orange: orange
    broccoli: broccoli
    carrot: carrot
    hot dog: hot dog
    pizza: pizza
    donut: donut
    cake: cake
  # 4: the rest
  - bottle: bottle
    wine glass: wine glass
    cup: cup
    fork: fork
    knife: knife
    spoon: spoon
    bowl: bowl
    tv: tv
    laptop: laptop
    mouse: mouse
    remote: remote
    keyboard: keyboard
    cell phone: cell phone
    book: book
    clock: clock
    vase: vase
    scissors: scissors
    teddy bear: teddy bear
    hair drier: hair drier
    toothbrush: toothbrush
