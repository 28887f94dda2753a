"""The program in the plant. It talks HTTP to the server, and needs no Django."""
