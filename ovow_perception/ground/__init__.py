"""The ground network, which tells the ground from what stands on it, and the map that it makes of a frame."""
