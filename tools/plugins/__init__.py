"""The user's own controllers, rewards and selection schemes. Only `compiling` and `check` need the simulator."""
