"""How the outline networks are trained: the shipped weights, and a plant's own."""
