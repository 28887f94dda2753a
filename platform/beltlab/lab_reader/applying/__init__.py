"""The one reader, which applies a mapping to a file. It guesses nothing."""
