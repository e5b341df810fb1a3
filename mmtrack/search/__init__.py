"""Tracking as inference (Khanloo et al., §3.3): the best path through weighted cue maps."""
