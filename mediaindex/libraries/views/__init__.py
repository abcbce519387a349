"""The pages of files, libraries and imports."""
