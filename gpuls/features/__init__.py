"""From an image to the field of features that region models are fitted to."""
