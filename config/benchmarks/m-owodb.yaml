# M-OWODB, on PASCAL VOC and COCO, in COCO's spellings.
# Each task maps a category of the data set to its prompt.
tasks:
  # 1: the VOC classes
  - airplane: airplane
    bicycle: bicycle
    bird: bird
    boat: boat
    bottle: bottle
    bus: bus
    car: car
    cat: cat
    chair: chair
    cow: cow
    dining table: dining table
    dog: dog
    horse: horse
    motorcycle: motorcycle
    person: person
    potted plant: potted plant
    sheep: sheep
    couch: couch
    train: train
    tv: tv
  # 2: truck, wild animals, outdoor, accessories and appliances
  - truck: truck
    traffic light: traffic light
    fire hydrant: fire hydrant
    stop sign: stop sign
    parking meter: parking meter
    bench: bench
    elephant: elephant
    bear: bear
    zebra: zebra
    giraffe: giraffe
    backpack: backpack
    umbrella: umbrella
    handbag: handbag
    tie: tie
    suitcase: suitcase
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
  - wine glass: wine glass
    cup: cup
    fork: fork
    knife: knife
    spoon: spoon
    bowl: bowl
    bed: bed
    toilet: toilet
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
