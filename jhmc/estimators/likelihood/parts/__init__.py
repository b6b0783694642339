"""The parts of which a model is made. Each declares its own parameters."""
