"""From a config to cells to chunks; running them; the stored run; its measures."""
