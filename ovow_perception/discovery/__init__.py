"""From the unknown objects of a drive to named classes.

gathering   drives -> segments -> sightings -> crops   decisions   what a reviewer says about groups
grouping    crops -> groups, by clustering       teaching    decisions -> a class set, and its holdout
folder      the stored data, and reading it      export      decisions -> COCO labels
"""
