"""One module for each command, exposing it as `command`. Heavy imports go inside the function, so that help is quick."""
