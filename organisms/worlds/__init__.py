"""What a net acts in, and the ways of playing it."""
