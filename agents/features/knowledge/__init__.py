"""Answers from the business's own documents and rows, with sources, within the asker's rights."""
