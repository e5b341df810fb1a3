"""From many short trajectories to one track for each road user."""
