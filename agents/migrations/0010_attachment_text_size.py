from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("steward", "0009_open_steps"),
    ]

    operations = [
        migrations.AddField(
            model_name="attachment",
            name="text_size",
            field=models.PositiveIntegerField(db_default=0, default=0),
        ),
    ]
