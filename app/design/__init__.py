"""From a table to a design matrix, by one description that fitting, scoring and SQL share."""
