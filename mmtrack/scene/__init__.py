"""What a fixed camera gives: a background, a foreground and one object size for each place."""
