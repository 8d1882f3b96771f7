from django.db import migrations, models

import agents.models.step_kind


def state_purposes(apps, schema_editor):
    """Until now a run's purpose had to be told from its configuration."""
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


class Migration(migrations.Migration):
    dependencies = [("steward", "0001_initial")]

    operations = [
        # The columns stay as they are, so processes of the first release can go on using them.
        migrations.SeparateDatabaseAndState(
            state_operations=[
                migrations.RenameField("step", "thread", "exchange"),
                migrations.AlterField(
                    "step", "exchange", models.PositiveIntegerField(db_column="thread", null=True)
                ),
                migrations.AlterField(
                    "step",
                    "kind",
                    models.CharField(
                        choices=agents.models.step_kind.kind_choices, max_length=10, verbose_name="kind"
                    ),
                ),
            ]
        ),
        migrations.AddField(
            "run",
            "purpose",
            models.CharField(
                choices=[("answer", "Answer"), ("tool", "Tool"), ("internal", "Internal")],
                db_default="answer",
                default="answer",
                max_length=10,
            ),
        ),
        migrations.RunPython(state_purposes, migrations.RunPython.noop),
    ]
