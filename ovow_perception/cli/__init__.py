"""One file for each command: parsing and printing only."""
