"""From the unknown objects of a drive to named classes.

gathering   drives -> crops in a folder          decisions   what a reviewer says about groups
grouping    crops -> groups                      teaching    decisions -> a class set
folder      the stored data, and reading it      export      decisions -> COCO labels
"""
