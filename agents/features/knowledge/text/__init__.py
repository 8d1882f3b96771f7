"""From a document's Markdown to passages and their terms. No database."""
