"""Learning the cue weights from labelled tracks."""
