"""From cleaned proximities to a valid kernel: view, conversion and repair."""
