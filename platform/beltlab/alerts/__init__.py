"""Episodes of trouble, and telling people and programs about them."""
