"""The two loops over a grid. They call the same functions, and give the same paths."""
