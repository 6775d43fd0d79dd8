"""Jointed worms in the plane."""
