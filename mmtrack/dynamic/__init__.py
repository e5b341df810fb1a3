"""Dynamic multi-cue tracking with detection association (Jia et al. 2010). Equation numbers are that paper's."""
