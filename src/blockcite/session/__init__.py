"""Settings made into a gate and tasks: the one way in for every front end."""
