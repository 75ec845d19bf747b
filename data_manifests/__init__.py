"""One JSON file for each named data set."""
