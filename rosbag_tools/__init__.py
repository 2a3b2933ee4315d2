"""Data sets as ROS 2 bags, and bags as frames. Installed under the name `ovow_bags`."""
