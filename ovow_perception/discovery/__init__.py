"""From the unknown objects of a drive to named classes. docs/discovery.md follows them step by step."""
