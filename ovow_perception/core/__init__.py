"""What every other part is made of. Errors and atomic files are in `ovow_bags`, which needs them too."""
