"""A stored run, selections from it, and their measures."""
