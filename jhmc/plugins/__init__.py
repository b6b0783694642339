"""Users' code: what it can reach, and how it is called and sent. It knows nothing of the model."""
