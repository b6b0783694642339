"""Figures at print size, which stay legible in greyscale."""
