"""From price files and series to estimates."""
