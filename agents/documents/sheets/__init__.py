"""Spreadsheets. Each format fills a `Sheet`, so that a workbook reads the same however it was saved."""
