"""Whether the ordinary estimate is infinite, and which rows and coefficients make it so."""
