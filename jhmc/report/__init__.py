"""Tables, figures and the comparison with the paper. Reads runs and writes files."""
