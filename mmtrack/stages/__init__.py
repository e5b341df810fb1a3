"""The stages of the pipeline, each a pure function of its inputs."""
