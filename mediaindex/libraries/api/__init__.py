"""The API of files, libraries, uploads and spreadsheet imports."""
