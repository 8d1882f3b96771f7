"""An app whose tools leave traces that can be counted, for the chaos script and the survival tests."""
