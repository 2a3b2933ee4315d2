"""What the ground network tells apart, and how finely."""

KINDS = ("road", "verge", "vehicle", "person", "obstacle", "barrier", "other")
"""The first two are the ground: the verge is pavement and terrain."""
ROAD, VERGE, VEHICLE, PERSON, OBSTACLE, BARRIER, OTHER = range(len(KINDS))
PATCH, ROWS, COLUMNS = 14, 16, 36
CELLS = 4
"""The head says of this many cells along each side of a patch what they show."""
SIZE = COLUMNS * PATCH, ROWS * PATCH
