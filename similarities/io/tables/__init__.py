"""Tables, from text or a sheet: their cells, and what the rows and columns mean."""
