"""Fills the new columns from what the first release stored.

It stands apart because PostgreSQL does not let one transaction change a table's rows and then its shape.
"""

import uuid
from collections import Counter

from django.db import migrations, models
from django.utils import timezone


def state_purposes(apps, schema_editor):
    """The first release told a run's purpose from its configuration."""
    database = schema_editor.connection.alias
    runs = apps.get_model("steward", "Run").objects.using(database)
    configs = apps.get_model("steward", "Snapshot").objects.using(database)
    found = {}
    for config in configs.filter(models.Exists(runs.filter(config=models.OuterRef("pk")))).iterator(100):
        agent = config.content["agent"]
        if agent["direct_tool"] or agent["action"] != "agent_call":
            found[config.pk] = "tool" if agent["direct_tool"] else "internal"
    for config, purpose in found.items():
        runs.filter(config=config).update(purpose=purpose)


def count_earlier_ratings(apps, schema_editor):
    rated = (
        apps.get_model("steward", "Run").objects.using(schema_editor.connection.alias).exclude(feedback="")
    )
    counts = Counter(
        (timezone.localdate(at) if timezone.is_aware(at) else at.date(), agent, rating)
        for at, agent, rating in rated.values_list("created_at", "agent", "feedback")
    )
    total = apps.get_model("steward", "RunTotal")
    total.objects.using(schema_editor.connection.alias).bulk_create(
        total(uuid.uuid4().hex, day=day, agent=agent, band=0, **{f"rated_{rating}": count})
        for (day, agent, rating), count in counts.items()
    )


class Migration(migrations.Migration):
    dependencies = [("steward", "0003_text_index")]

    operations = [
        migrations.RunPython(state_purposes, migrations.RunPython.noop),
        migrations.RunPython(count_earlier_ratings, migrations.RunPython.noop),
    ]
