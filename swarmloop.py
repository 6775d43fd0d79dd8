"""swarmloop from a script or a notebook."""
