"""Reading and checking the columns that a fit names, each by its role."""
