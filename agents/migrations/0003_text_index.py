"""The database's own index on the terms of passages.

SQLite drops a table's triggers when a migration rebuilds it, so one that alters `Passage` must add them again.
"""

from django.db import migrations

FORWARD = {
    "sqlite": [
        "CREATE VIRTUAL TABLE steward_passage_words USING fts5(terms, content='steward_passage', content_rowid='id', detail=none, columnsize=0, tokenize='ascii')",
        "CREATE VIRTUAL TABLE steward_passage_vocabulary USING fts5vocab(steward_passage_words, 'row')",
        "CREATE TRIGGER steward_passage_added AFTER INSERT ON steward_passage BEGIN "
        "INSERT INTO steward_passage_words (rowid, terms) VALUES (new.id, new.terms); END",
        "CREATE TRIGGER steward_passage_removed AFTER DELETE ON steward_passage BEGIN "
        "INSERT INTO steward_passage_words (steward_passage_words, rowid, terms) VALUES ('delete', old.id, old.terms); END",
        "CREATE TRIGGER steward_passage_changed AFTER UPDATE OF terms ON steward_passage BEGIN "
        "INSERT INTO steward_passage_words (steward_passage_words, rowid, terms) VALUES ('delete', old.id, old.terms); "
        "INSERT INTO steward_passage_words (rowid, terms) VALUES (new.id, new.terms); END",
    ],
    "postgresql": [
        "CREATE INDEX steward_passage_words ON steward_passage USING gin (array_to_tsvector(string_to_array(terms, ' ')))"
    ],
}
BACKWARD = {
    "sqlite": [
        *(f"DROP TRIGGER steward_passage_{event}" for event in ("added", "removed", "changed")),
        "DROP TABLE steward_passage_vocabulary",
        "DROP TABLE steward_passage_words",
    ],
    "postgresql": ["DROP INDEX steward_passage_words"],
}


def running(statements):
    def run(apps, editor):
        for statement in statements.get(editor.connection.vendor, ()):
            editor.execute(statement)

    return run


class Migration(migrations.Migration):
    dependencies = [("steward", "0002_second_release")]

    operations = [migrations.RunPython(running(FORWARD), running(BACKWARD))]
