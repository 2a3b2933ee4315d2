"""Data that ships with ovow: parameters, class lists, word lists and benchmark splits."""
