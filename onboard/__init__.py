"""What a robot thinks. It sees its own senses and mail, never a pose or the world."""
