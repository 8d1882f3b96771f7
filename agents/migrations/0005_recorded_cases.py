from django.db import migrations, models

import agents.models.evaluation
import tools.plumbing.fields


class Migration(migrations.Migration):
    dependencies = [
        ("steward", "0004_budget_counts"),
    ]

    operations = [
        migrations.AddField(
            model_name="evalcase",
            name="offered_tools",
            field=tools.plumbing.fields.JSONTextField(
                blank=True,
                db_default=models.Value("[]"),
                default=list,
                validators=[agents.models.evaluation.validate_phrases],
                verbose_name="tools on offer",
            ),
        ),
        migrations.AddField(
            model_name="evalcase",
            name="tool_results",
            field=tools.plumbing.fields.JSONTextField(
                blank=True,
                null=True,
                validators=[agents.models.evaluation.validate_results],
                verbose_name="tool results",
            ),
        ),
        migrations.AddField(
            model_name="evalrun",
            name="live",
            field=models.BooleanField(db_default=False, default=False),
        ),
        migrations.AddField(
            model_name="evalrun",
            name="recordings",
            field=tools.plumbing.fields.JSONTextField(null=True),
        ),
    ]
