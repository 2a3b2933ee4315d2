"""How a detector fares on corrupted frames, for known and unknown objects alike."""
