"""Search quality and speed, through Steward's own indexing and search, on SQLite and on PostgreSQL.

python -m benchmarks.retrieval quality FOLDER
python -m benchmarks.retrieval scale FOLDER

FOLDER holds one folder for each set, in BEIR's layout: corpus.jsonl, queries.jsonl and qrels.tsv.
"""
