"""The page on which a folder's groups are named, and its server."""
