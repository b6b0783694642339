"""What a fitted model says of the prices after the last row: their law, and paths from it."""
