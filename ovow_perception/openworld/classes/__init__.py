"""Class sets: what they hold, and how they are typed and stored."""
