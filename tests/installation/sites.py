"""Sites that run from an installed Steward, each in a directory of its own."""

import secrets
import shutil
import socket
from contextlib import ExitStack
from pathlib import Path

import httpx2
import yaml

from tests.installation.environment import documented, run
from tests.support.services import Server, end_process
from tests.support.site import PASSWORD, Site

HERE = Path(__file__).parent
BOSS, CUSTOMER = "boss@example.com", "customer@example.com"
PEOPLE = f"""
from django.contrib.auth.hashers import make_password
from myco.people.models import Person

password = make_password({PASSWORD!r})
Person.objects.create(address={BOSS!r}, password=password, is_staff=True, is_superuser=True)
Person.objects.create(address={CUSTOMER!r}, password=password)
"""


class _Site(Server):
    def __init__(self, environment, **variables):
        super().__init__()
        self.url = f"http://127.0.0.1:{self.port}"
        self.bin = environment.bin
        self.env = environment.variables(**variables)
        self._cleanup = ExitStack()
        Site.open_sites.append(self)

    def run(self, program, *arguments, **variables):
        return run(self.bin / program, *arguments, cwd=self.directory, env=self.env | variables).strip()

    def client(self, key=None):
        headers = {"Authorization": f"Bearer {key}"} if key else {}
        client = httpx2.Client(base_url=self.url, headers=headers, timeout=70, trust_env=False)
        return self._cleanup.enter_context(client)

    def close(self):
        self._cleanup.close()
        Site.open_sites.remove(self)
        super().close()

    def _ready(self):
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0


class InstalledSite(_Site):
    """`steward serve`, starting from nothing."""

    def __init__(self, environment, model, **variables):
        first_start = {"OPENAI_BASE_URL": model.url, "DJANGO_SUPERUSER_PASSWORD": PASSWORD}
        super().__init__(environment, **first_start, **variables)

    def steward(self, *arguments):
        return self.run("steward", *arguments)

    def _launch(self):
        return self._spawn([self.bin / "steward", "serve", "--port", str(self.port)], env=self.env)


class _Project(_Site):
    """Someone's own Django project, under gunicorn."""

    def __init__(self, environment, **variables):
        super().__init__(environment, SECRET_KEY=secrets.token_urlsafe(50), **variables)

    def manage(self, *arguments):
        return self.run("python", "manage.py", *arguments)

    def shell(self, code):
        return self.manage("shell", "--no-imports", "-c", code)

    def _append(self, tree):
        for source in [each for kind in ("py", "html", "yaml") for each in tree.rglob(f"*.{kind}")]:
            target = self.directory / source.relative_to(tree)
            target.parent.mkdir(parents=True, exist_ok=True)
            with target.open("a") as file:
                file.write(source.read_text())

    def _install(self):
        self.manage("migrate")
        self.manage("collectstatic", "--no-input")

    def _serve(self, workers):
        options = ["--bind", f"127.0.0.1:{self.port}", "--threads", "8", "--no-control-socket"]
        options += ["--workers", str(workers)]
        return self._spawn([self.bin / "gunicorn", "project.wsgi", *options], env=self.env)


class Host(_Project):
    """The project in host/. With `REDIS_URL` it gains Celery and a prefork worker."""

    def __init__(self, environment, model, **variables):
        super().__init__(environment, OPENAI_API_KEY="key", **variables)
        self.has_celery = "REDIS_URL" in variables
        self._append(HERE / "host")
        if self.has_celery:
            self._append(HERE / "host_with_celery")
        configuration = yaml.safe_load(*documented("existing-project.md", "yaml"))
        configuration["providers"][0] |= {"kind": "compatible", "base_url": model.url}
        (self.directory / "steward.yaml").write_text(yaml.safe_dump(configuration))

    def _launch(self):
        self._install()
        self.manage("steward", "import", "steward.yaml")
        self.shell(PEOPLE)
        if self.has_celery:
            options = ["--pool", "prefork", "--concurrency", "2", "--loglevel", "INFO"]
            worker = self._spawn(
                [self.bin / "celery", "-A", "project", "worker", *options], "worker", env=self.env
            )
            self._cleanup.callback(end_process, worker)
        return self._serve(workers=2 if self.has_celery else 1)


class OscarShop(_Project):
    """The django-oscar shop in oscar_shop/, with its stock."""

    def __init__(self, environment, model):
        super().__init__(environment, MODEL_URL=model.url)
        self._append(HERE / "oscar_shop")
        for name in ("manage.py", "project/wsgi.py"):
            shutil.copy(HERE / "host" / name, self.directory / name)

    def _launch(self):
        self._install()
        self.shell(f"import stock; stock.fill({PASSWORD!r})")
        self.manage("steward", "import", "steward.yaml")
        return self._serve(workers=1)
