"""The level set solver. It minimises the summed cost of all samples plus nu times the boundary."""
