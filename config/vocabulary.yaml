# Every class name and word is embedded as the mean over these sentences.
templates:
  - a photo of a {}.
  - a photo of the {}.
  - a small {} in a photo.
  - a large {} in a photo.
  - a blurry picture of the {}.
  - a poor snapshot of the {}.
  - a drawing of a {}.
  - a toy {}.

# The words with which `best` looks for unknown objects. Of words in brackets the first is embedded, and it is struck
# when any of them is a known class or a hidden name.

# These name no kind of thing, and are never struck. The head relies on the places of the first two.
generic: [object, thing, obstacle, item, entity, something, foreground object, object on the road, object on the ground]

# What a frame as a whole is like when it shows a street. Never struck.
outdoors: [road, street, sidewalk, tree, building, sky]

street: [
  [traffic cone, cone, pylon], [road barrier, barrier, barricade], [concrete barrier, barrier],
  [traffic barrel, barrel, drum, barrier], bollard, [debris, rubble], [wooden pallet, pallet, debris],
  [cardboard box, box, carton], crate,
  [trash can, garbage can, bin, wheelie bin, pushable and pullable object], [dumpster, skip],
  [trash bag, garbage bag, debris], [shopping cart, trolley, cart, pushable and pullable object],
  [hand truck, dolly, pushable and pullable object], [wheelbarrow, pushable and pullable object],
  [stroller, pram, baby buggy], wheelchair, [kick scooter, scooter], skateboard, [bicycle rack, bike rack],
  [suitcase, luggage], ladder, bucket, mattress, [chair, armchair], [ball, sports ball],
  [rock, boulder, debris], [log, fallen tree, debris], [sandbag, debris], [fire hydrant, hydrant], animal,
  [dog, animal], [cat, animal], [deer, animal], [horse, animal], [cow, animal], [sheep, animal],
  [bird, animal], [person, pedestrian, adult, child, man, woman, police officer, construction worker],
  [car, van, police car, vehicle], [truck, lorry, vehicle], [bus, rigid bus, articulated bus, vehicle],
  [trailer, caravan, vehicle], [excavator, construction vehicle, vehicle],
  [motorcycle, motorbike, vehicle], [bicycle, bike, vehicle], [tractor, construction vehicle, vehicle],
  [forklift, construction vehicle, vehicle],
]

everyday: [
  # travel
  [airplane, aeroplane, plane, aircraft, jet], helicopter, drone, [boat, ship, canoe, kayak, sailboat],
  [train, tram, locomotive], hot air balloon, parachute, sled, [golf cart, car, vehicle], horse carriage,
  [canoe paddle, oar], anchor, buoy, life jacket,
  # animals
  [elephant, animal], [bear, animal], [zebra, animal], [giraffe, animal], [pig, boar, animal],
  [goat, animal], [donkey, animal], [camel, animal], [monkey, animal], [lion, animal], [tiger, animal],
  [fox, animal], [wolf, animal], [rabbit, animal], [squirrel, animal], [rat, animal], [raccoon, animal],
  [kangaroo, animal], [moose, elk, animal], [hedgehog, animal], [turtle, animal], [snake, animal],
  [lizard, animal], [frog, animal], [fish, animal], [crab, animal], [butterfly, animal], [insect, animal],
  [spider, animal], [seal, animal], [dolphin, animal], [rhinoceros, animal], [hippopotamus, animal],
  [antelope, animal],
  # outdoors and work sites
  bench, parking meter, stop sign, [mailbox, post box], vending machine, phone booth, statue, fountain,
  flag, tent, [umbrella, parasol], gas cylinder, generator, toolbox, shovel, rake, broom, mop, hose,
  lawn mower, watering can, fire extinguisher, pipe, [plank, debris], [brick, debris], rope, chain,
  tarpaulin, cable reel, hay bale, [canister, jerrycan], cooler, barbecue grill, birdhouse, cage, swing,
  slide, trampoline,
  # things carried
  [backpack, rucksack], [handbag, purse], briefcase, shopping bag, wallet, [tie, necktie], watch,
  sunglasses, helmet, basket, [walking stick, cane], crutch, key, coin,
  # sport and play
  frisbee, [skis, ski], ski pole, snowboard, kite, [baseball bat, bat], [baseball glove, mitt], surfboard,
  [tennis racket, racket, racquet], golf club, hockey stick, dumbbell, roller skate, fishing rod,
  bow and arrow, yoga mat, balloon, trophy, chessboard, dice, playing card,
  # kitchen
  bottle, [wine glass, goblet], [cup, mug, drinking glass], fork, knife, spoon, bowl, [plate, dish],
  saucer, tray, jar, [tin can, can], [jug, pitcher], teapot, kettle, [saucepan, pot], [frying pan, pan],
  cutting board, chopsticks, spatula, ladle, whisk, tongs, grater, rolling pin, colander, salt shaker,
  napkin, straw, lunch box, thermos, bottle opener, paper towel, sponge,
  # food
  banana, apple, orange, lemon, lime, pear, peach, grapes, strawberry, cherry, pineapple, watermelon,
  melon, mango, kiwi fruit, coconut, avocado, tomato, potato, onion, garlic, bell pepper, cucumber,
  zucchini, eggplant, pumpkin, corn cob, mushroom, lettuce, cabbage, cauliflower, broccoli, carrot,
  asparagus, beans, [sandwich, hamburger, burger], hot dog, pizza, [donut, doughnut], [cake, cupcake],
  bread, bagel, croissant, muffin, cookie, pie, pancake, waffle, pretzel, ice cream, chocolate, candy, egg,
  cheese, sausage, steak, bacon, salad, french fries, pasta, rice, sushi, burrito, taco, shrimp,
  # home
  [couch, sofa], [potted plant, houseplant], bed, [dining table, table], desk, stool, ottoman, nightstand,
  dresser, wardrobe, cabinet, bookcase, crib, toilet, urinal, bathtub, [sink, washbasin], [faucet, tap],
  shower head, mirror, lamp, lantern, candle, chandelier, ceiling fan, electric fan, radiator, heater,
  air conditioner, fireplace, [pillow, cushion], blanket, towel, rug, picture frame, clock, vase, bouquet,
  figurine, globe, aquarium, coat hanger, laundry basket, ironing board, clothes iron, vacuum cleaner,
  christmas tree, wreath, gift,
  # electronics
  [tv, television, monitor, tvmonitor], laptop, [computer mouse, mouse],
  [remote control, remote, game controller], keyboard, [cell phone, phone, smartphone, mobile phone],
  telephone, tablet computer, desktop computer, printer, scanner, projector, loudspeaker, radio,
  headphones, microphone, camera, tripod, binoculars, calculator, router, game console, battery,
  flashlight, charger, light bulb, robot,
  # appliances
  microwave, [oven, stove], toaster, [refrigerator, fridge], dishwasher, washing machine, blender,
  coffee maker, food mixer, sewing machine, weighing scale, water dispenser,
  # office
  book, newspaper, magazine, envelope, folder, clipboard, map, calendar, pen, pencil, eraser, ruler,
  stapler, tape roll, scissors, paintbrush, compact disc, whiteboard, easel,
  # toys and bathroom
  [teddy bear, stuffed animal], doll, toy, [hair drier, hair dryer], toothbrush, toothpaste, hairbrush,
  comb, razor, soap, soap dispenser, toilet paper, tissue box, plunger, lipstick, syringe, thermometer,
  lighter, ashtray, cigarette,
  # tools and instruments
  hammer, screwdriver, wrench, pliers, saw, drill, axe, tape measure, padlock, gun, sword, bell, guitar,
  piano, violin, trumpet, saxophone, flute,
]

scenery: [
  tree, [bush, shrub, hedge], grass, leaves, sky, cloud, building, house, wall, window, door, roof,
  balcony, [pillar, column], stairs, fence, railing, bridge, road, [sidewalk, pavement], [curb, kerb],
  road marking, crosswalk, manhole cover, puddle, shadow, reflection, pole, [street light, lamp post],
  traffic light, [sign, traffic sign, street sign], billboard, text, logo, wire, floor, ceiling, water,
  snow, sand, mountain, field, light, shelf, curtain, countertop, tile, flower, picture, handle,
]

parts: [
  [wheel, tire, tyre], headlight, tail light, license plate, side mirror, windshield, bumper, car door,
  head, arm, leg, shoe, trousers, shirt, jacket, hand, face, hair, hat, glasses, shorts, dress, ear, eye,
  nose, tail, wing, sock,
]
