"""Reading and saving files, and showing results in each format."""
