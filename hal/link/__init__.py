"""The link process, which is the only user of a robot's port, and the `Robot` that talks to it."""
