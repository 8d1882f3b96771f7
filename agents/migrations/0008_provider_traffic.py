import django.core.validators
from django.db import migrations, models

import tools.plumbing.fields


class Migration(migrations.Migration):
    dependencies = [
        ("steward", "0007_provider_deployments"),
    ]

    operations = [
        migrations.AddField(
            model_name="provider",
            name="max_concurrent",
            field=models.PositiveIntegerField(
                blank=True,
                help_text="For all its models and all workers together. Further calls wait. Empty: no limit.",
                null=True,
                validators=[django.core.validators.MinValueValidator(1)],
                verbose_name="calls at once",
            ),
        ),
        migrations.AddField(
            model_name="provider",
            name="strain",
            field=tools.plumbing.fields.JSONTextField(editable=False, null=True),
        ),
        migrations.AddField(
            model_name="run",
            name="awaited_model",
            field=models.CharField(blank=True, db_default="", default="", max_length=200),
        ),
        migrations.AddField(
            model_name="run",
            name="awaited_provider",
            field=models.PositiveBigIntegerField(null=True),
        ),
        migrations.AddField(
            model_name="run",
            name="delay",
            field=models.CharField(
                blank=True,
                choices=[
                    ("provider_busy", "The model is busy. Waiting for a turn…"),
                    (
                        "provider_unavailable",
                        "The model is unavailable for now. Waiting for it to come back…",
                    ),
                ],
                db_default="",
                default="",
                max_length=30,
            ),
        ),
        migrations.AddField(
            model_name="run",
            name="notices",
            field=tools.plumbing.fields.JSONTextField(null=True),
        ),
        migrations.AddField(
            model_name="step",
            name="provider_id",
            field=models.PositiveBigIntegerField(null=True),
        ),
    ]
