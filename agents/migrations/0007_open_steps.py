from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("steward", "0006_untrusted_messages")]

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
