"""Objects that persist and have a place: tracking and ground geometry, for the node and for recordings."""
