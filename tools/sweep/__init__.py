"""Many runs: a scenario over seeds and settings, on this machine or a cluster."""
