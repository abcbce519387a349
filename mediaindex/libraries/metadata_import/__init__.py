"""Import movie metadata from spreadsheets."""
