import django.core.validators
import django.db.models.deletion
from django.conf import settings
from django.db import migrations, models

import tools.plumbing.fields
import tools.secrets
import tools.signin.models


class Migration(migrations.Migration):
    dependencies = [
        ("steward_tools", "0001_initial"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="Registration",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("edition", models.CharField(max_length=64)),
                ("redirect_uri", models.TextField(blank=True)),
                ("server", tools.plumbing.fields.JSONTextField()),
                ("client_id", models.TextField(blank=True)),
                ("client_secret", tools.secrets.SecretField(blank=True)),
                ("client_authentication", models.CharField(blank=True, max_length=20)),
                ("created_at", models.DateTimeField(auto_now_add=True)),
            ],
            options={
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="SignIn",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "name",
                    models.SlugField(
                        help_text="For example crm. It is part of the redirect address.",
                        unique=True,
                        verbose_name="name",
                    ),
                ),
                (
                    "label",
                    models.CharField(
                        blank=True,
                        help_text="What users know the service as.",
                        max_length=100,
                        verbose_name="label",
                    ),
                ),
                (
                    "flow",
                    models.CharField(
                        choices=[
                            ("authorization_code", "Each user connects their own"),
                            ("client_credentials", "The site's own (client credentials)"),
                        ],
                        max_length=20,
                        verbose_name="whose account",
                    ),
                ),
                (
                    "url",
                    models.CharField(
                        help_text="An MCP server's address, or how an API's addresses begin. Tokens go nowhere else.",
                        max_length=2000,
                        validators=[tools.signin.models.validate_secure_url],
                        verbose_name="address of the service",
                    ),
                ),
                (
                    "issuer",
                    models.CharField(
                        blank=True,
                        help_text="The authorization server, if it publishes its addresses.",
                        max_length=2000,
                        validators=[tools.signin.models.validate_secure_url],
                        verbose_name="issuer",
                    ),
                ),
                (
                    "authorization_url",
                    models.CharField(
                        blank=True,
                        help_text="Where users log in and agree.",
                        max_length=2000,
                        validators=[tools.signin.models.validate_secure_url],
                        verbose_name="authorization address",
                    ),
                ),
                (
                    "token_url",
                    models.CharField(
                        blank=True,
                        help_text="Give this instead of an issuer that publishes nothing.",
                        max_length=2000,
                        validators=[tools.signin.models.validate_secure_url],
                        verbose_name="token address",
                    ),
                ),
                (
                    "revocation_url",
                    models.CharField(
                        blank=True,
                        help_text="Told when a user disconnects. Optional.",
                        max_length=2000,
                        validators=[tools.signin.models.validate_secure_url],
                        verbose_name="revocation address",
                    ),
                ),
                ("client_id", models.CharField(blank=True, max_length=500, verbose_name="client id")),
                ("client_secret", tools.secrets.SecretField(blank=True, verbose_name="client secret")),
                (
                    "client_authentication",
                    models.CharField(
                        choices=[
                            ("client_secret_basic", "A header"),
                            ("client_secret_post", "The request's body"),
                        ],
                        default="client_secret_basic",
                        max_length=20,
                        verbose_name="the secret goes in",
                    ),
                ),
                (
                    "scopes",
                    models.CharField(
                        blank=True,
                        help_text="With spaces between them. Leave it empty to ask for those that the service names.",
                        max_length=2000,
                        verbose_name="scopes",
                    ),
                ),
                (
                    "parameters",
                    models.CharField(
                        blank=True,
                        help_text="If the service wants any, for example access_type=offline&prompt=consent",
                        max_length=2000,
                        validators=[tools.signin.models.validate_parameters],
                        verbose_name="further parameters",
                    ),
                ),
            ],
            options={
                "verbose_name": "sign-in",
                "verbose_name_plural": "sign-ins",
                "ordering": ["name"],
            },
        ),
        migrations.AddField(
            model_name="httpparameter",
            name="schema",
            field=tools.plumbing.fields.JSONTextField(
                blank=True, null=True, verbose_name="JSON Schema, in place of the type"
            ),
        ),
        migrations.AddField(
            model_name="httpparameter",
            name="sent_as",
            field=models.CharField(
                blank=True,
                db_default="",
                default="",
                max_length=200,
                verbose_name="name in the API, if different",
            ),
        ),
        migrations.AddField(
            model_name="httpparameter",
            name="style",
            field=models.CharField(
                blank=True,
                choices=[
                    ("", "As usual there"),
                    ("comma", "With commas: 1,2"),
                    ("space", "With spaces: 1 2"),
                    ("pipe", "With bars: 1|2"),
                    ("tab", "With tabs"),
                    ("deep", "With brackets: name[key]=1"),
                    ("exploded", "By key: key=1"),
                    ("json", "As JSON"),
                    ("label", "Label: .1,2"),
                    ("label_exploded", "Label: .1.2"),
                    ("matrix", "Matrix: ;name=1,2"),
                    ("matrix_exploded", "Matrix: ;name=1;name=2"),
                ],
                db_default="",
                default="",
                max_length=20,
                verbose_name="lists and objects",
            ),
        ),
        migrations.AddField(
            model_name="httpsource",
            name="imported",
            field=tools.plumbing.fields.JSONTextField(blank=True, null=True, verbose_name="imported from"),
        ),
        migrations.AddField(
            model_name="httpsource",
            name="label",
            field=models.CharField(
                blank=True,
                db_default="",
                default="",
                help_text="What customers read in the chat, for example “Track your parcel”.",
                max_length=100,
                verbose_name="label",
            ),
        ),
        migrations.AddField(
            model_name="httpsource",
            name="outbound",
            field=models.BooleanField(
                db_default=False,
                default=False,
                help_text="Tick if outsiders can see what a GET asks for, as with a web search. Once an agent has read text that others wrote, a call then needs confirmation, unless it sends only the user's words.",
                verbose_name="arguments reach outsiders",
            ),
        ),
        migrations.AddField(
            model_name="mcptool",
            name="outbound",
            field=models.BooleanField(
                db_default=False,
                default=False,
                help_text="Tick for a read that fetches an address or searches the web.",
                verbose_name="arguments reach outsiders",
            ),
        ),
        migrations.AddField(
            model_name="modelsource",
            name="children",
            field=tools.plumbing.fields.JSONTextField(
                blank=True,
                db_default=models.Value("[]"),
                default=list,
                help_text="Search and Get list these with each row, as an order lists its lines.",
                verbose_name="fields of children",
            ),
        ),
        migrations.AddField(
            model_name="modelsource",
            name="filter",
            field=tools.plumbing.fields.JSONTextField(
                blank=True,
                db_default=models.Value("{}"),
                default=dict,
                help_text='Only rows that fit, such as {"is_public": true, "published_at__lte": "now"}.',
                verbose_name="filter",
            ),
        ),
        migrations.AddField(
            model_name="modelsource",
            name="label",
            field=models.CharField(
                blank=True,
                db_default="",
                default="",
                help_text="What customers read in the chat: “your orders” gives “Search your orders”.",
                max_length=100,
                verbose_name="label",
            ),
        ),
        migrations.AddField(
            model_name="modelsource",
            name="visitors",
            field=models.BooleanField(
                db_default=False,
                default=False,
                help_text="For public rows: people who are not signed in get the tools too.",
                verbose_name="open to visitors",
            ),
        ),
        migrations.AlterField(
            model_name="httpparameter",
            name="filled_by",
            field=models.CharField(
                choices=[
                    ("model", "Chosen by the model"),
                    ("user_id", "The asking user's id"),
                    ("user_email", "The asking user's email"),
                    ("secret", "The secret"),
                    ("second_secret", "The second secret"),
                ],
                default="model",
                max_length=20,
                verbose_name="value",
            ),
        ),
        migrations.AlterField(
            model_name="httpparameter",
            name="name",
            field=models.CharField(
                max_length=64,
                validators=[
                    django.core.validators.RegexValidator(
                        '^[^\\s{}"\\\\\\x00-\\x1f\\x7f]+\\Z',
                        "Leave out spaces, braces, quotes and backslashes.",
                    )
                ],
                verbose_name="name",
            ),
        ),
        migrations.AlterField(
            model_name="httpparameter",
            name="place",
            field=models.CharField(
                choices=[("path", "path"), ("query", "query"), ("header", "header"), ("body", "body")],
                default="query",
                max_length=10,
                verbose_name="goes in",
            ),
        ),
        migrations.AlterField(
            model_name="httpsource",
            name="audience",
            field=models.CharField(
                choices=[
                    ("staff", "Staff"),
                    ("permission", "Holders of a permission"),
                    ("users", "Every signed-in user"),
                    ("anyone", "Every signed-in user, and runs that have no user"),
                    ("visitors", "Everyone, visitors who are not signed in too"),
                ],
                help_text="Requests carry the site's credentials, unless each user connects their own account.",
                max_length=20,
                verbose_name="who may use it",
            ),
        ),
        migrations.AlterField(
            model_name="httpsource",
            name="body",
            field=tools.plumbing.fields.JSONTextField(
                blank=True,
                help_text='JSON such as {"to": "{phone}", "text": {"body": "{message}"}}. Leave it empty to send the body parameters side by side. For a form, add the header Content-Type: application/x-www-form-urlencoded.',
                null=True,
                verbose_name="body template",
            ),
        ),
        migrations.AlterField(
            model_name="httpsource",
            name="name",
            field=models.CharField(
                help_text="What the model calls the tool, for example track_parcel.",
                max_length=64,
                unique=True,
                verbose_name="name",
            ),
        ),
        migrations.AlterField(
            model_name="mcpserver",
            name="audience",
            field=models.CharField(
                choices=[
                    ("staff", "Staff"),
                    ("permission", "Holders of a permission"),
                    ("users", "Every signed-in user"),
                    ("anyone", "Every signed-in user, and runs that have no user"),
                    ("visitors", "Everyone, visitors who are not signed in too"),
                ],
                help_text="Requests carry the site's credentials, unless each user connects their own account.",
                max_length=20,
                verbose_name="who may use it",
            ),
        ),
        migrations.CreateModel(
            name="PendingConnection",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("state", models.CharField(max_length=64, unique=True)),
                ("verifier", tools.secrets.SecretField()),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                (
                    "user",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="steward_pending_connections",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "registration",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="pending",
                        to="steward_tools.registration",
                    ),
                ),
            ],
            options={
                "default_permissions": (),
            },
        ),
        migrations.AddField(
            model_name="registration",
            name="sign_in",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE,
                related_name="registrations",
                to="steward_tools.signin",
            ),
        ),
        migrations.AddField(
            model_name="httpsource",
            name="sign_in",
            field=models.ForeignKey(
                blank=True,
                help_text="For a service that uses OAuth. For a fixed key, write a header instead.",
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="%(class)ss",
                to="steward_tools.signin",
                verbose_name="sign-in",
            ),
        ),
        migrations.AddField(
            model_name="mcpserver",
            name="sign_in",
            field=models.ForeignKey(
                blank=True,
                help_text="For a service that uses OAuth. For a fixed key, write a header instead.",
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="%(class)ss",
                to="steward_tools.signin",
                verbose_name="sign-in",
            ),
        ),
        migrations.CreateModel(
            name="Account",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("access_token", tools.secrets.SecretField(blank=True)),
                ("refresh_token", tools.secrets.SecretField(blank=True)),
                ("renew_at", models.DateTimeField(null=True)),
                ("renewals", models.PositiveIntegerField(default=0)),
                ("claimed_until", models.DateTimeField(null=True)),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                (
                    "user",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="steward_accounts",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "registration",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="accounts",
                        to="steward_tools.registration",
                    ),
                ),
                (
                    "sign_in",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="accounts",
                        to="steward_tools.signin",
                    ),
                ),
            ],
            options={
                "verbose_name": "connected account",
                "verbose_name_plural": "connected accounts",
                "default_permissions": (),
                "constraints": [
                    models.UniqueConstraint(fields=("sign_in", "user"), name="steward_account_of_user"),
                    models.UniqueConstraint(
                        condition=models.Q(("user", None)),
                        fields=("sign_in",),
                        name="steward_account_of_site",
                    ),
                ],
            },
        ),
    ]
