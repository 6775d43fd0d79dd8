"""Running a swarm as one process per robot, some of them physical."""
