"""The open-world head and the class sets that it reads."""
