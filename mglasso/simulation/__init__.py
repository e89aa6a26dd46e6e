"""Known networks, the study that recovers them, and the constants of the theory."""
