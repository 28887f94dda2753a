"""Reading and writing files: images, labels, tables, models and stored features."""
