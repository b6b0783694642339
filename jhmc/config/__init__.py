"""From YAML or a mapping to a study's validated cells."""
