"""What `ovow fit` runs: it remakes the weights and constants that ship with ovow, from a user's data."""
