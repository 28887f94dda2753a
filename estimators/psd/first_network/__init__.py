"""The outline network of Beltlab 0.1, for the models that were trained on what it measures."""
