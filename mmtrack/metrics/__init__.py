"""How well tracks agree with labels."""
