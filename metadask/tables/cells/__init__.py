"""From the text in cells to numbers, dates and categories."""
