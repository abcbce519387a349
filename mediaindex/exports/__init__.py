"""Export search hits for editing systems, spreadsheets and other programs."""
