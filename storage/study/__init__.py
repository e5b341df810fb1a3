"""The files of a traffic study."""
