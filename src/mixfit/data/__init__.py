"""Arrays, data frames and files, turned into checked rows of numbers."""
