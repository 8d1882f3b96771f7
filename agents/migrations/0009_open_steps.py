from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("steward", "0008_provider_traffic")]

    operations = [
        migrations.AddIndex(
            model_name="step",
            index=models.Index(
                condition=models.Q(("status__in", ("running", "waiting"))),
                fields=["run"],
                name="steward_step_open",
            ),
        ),
    ]
