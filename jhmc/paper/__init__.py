"""The paper's table and figures, and the check that they have not moved."""
