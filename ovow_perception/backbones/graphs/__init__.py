"""The networks' image graphs in PyTorch, written so that one trace serves every frame shape and prompt."""
