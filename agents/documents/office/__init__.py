"""The formats that anydoc reads. What it would lose is first written into the file's text, as marks."""
