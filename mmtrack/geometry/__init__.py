"""Where things are: the ground plane, and paths against lines and areas."""
