"""What a movie is read from: one file, or a package's ranges in several. Nothing here decodes."""
