"""What a robot is: interfaces, bodies, drivers, and the exact maths that every package shares."""
