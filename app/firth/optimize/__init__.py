"""Finding maxima: from one start, from many side by side, and the search for the highest."""
