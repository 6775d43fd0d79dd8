"""The experimenter's desk: a sub-package for each thing that a user does."""
