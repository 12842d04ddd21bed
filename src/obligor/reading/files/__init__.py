"""A file of any format to blocks of unparsed cells."""
