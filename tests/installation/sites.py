"""Sites that run from an installed Steward, each in a directory of its own."""

import secrets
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


class Host(_Site):
    """The project in host/ under gunicorn. With `REDIS_URL` it gains Celery and a prefork worker."""

    def __init__(self, environment, model, **variables):
        super().__init__(environment, SECRET_KEY=secrets.token_urlsafe(50), OPENAI_API_KEY="key", **variables)
        self.has_celery = "REDIS_URL" in variables
        self._append(HERE / "host")
        if self.has_celery:
            self._append(HERE / "host_with_celery")
        configuration = yaml.safe_load(*documented("existing-project.md", "yaml"))
        configuration["providers"][0] |= {"kind": "compatible", "base_url": model.url}
        (self.directory / "steward.yaml").write_text(yaml.safe_dump(configuration))

    def manage(self, *arguments):
        return self.run("python", "manage.py", *arguments)

    def shell(self, code):
        return self.manage("shell", "--no-imports", "-c", code)

    def _append(self, tree):
        for source in [*tree.rglob("*.py"), *tree.rglob("*.html")]:
            target = self.directory / source.relative_to(tree)
            target.parent.mkdir(parents=True, exist_ok=True)
            with target.open("a") as file:
                file.write(source.read_text())

    def _launch(self):
        self.manage("migrate")
        self.manage("collectstatic", "--no-input")
        self.manage("steward", "import", "steward.yaml")
        self.shell(PEOPLE)
        if self.has_celery:
            options = ["--pool", "prefork", "--concurrency", "2", "--loglevel", "INFO"]
            worker = self._spawn(
                [self.bin / "celery", "-A", "project", "worker", *options], "worker", env=self.env
            )
            self._cleanup.callback(end_process, worker)
        options = ["--bind", f"127.0.0.1:{self.port}", "--threads", "8", "--no-control-socket"]
        options += ["--workers", "2" if self.has_celery else "1"]
        return self._spawn([self.bin / "gunicorn", "project.wsgi", *options], env=self.env)
