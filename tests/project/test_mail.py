import base64
import socketserver
import sys
import threading

import pytest

from tests.project.processes import run

SEND = """
from django.core import mail
mail.send_mail("Budget", "Nearly spent.", None, ["ann@example.com"])
"""


class Smtp(socketserver.StreamRequestHandler):
    def handle(self):
        replies = {"EHLO": "250-test\r\n250 AUTH PLAIN", "AUTH": "235 ok", "QUIT": "221 bye"}
        self.wfile.write(b"220 test\r\n")
        for line in self.rfile:
            self.server.heard += line
            command = line[:4].decode().upper()
            if command == "DATA":
                self.wfile.write(b"354 go on\r\n")
                self.server.heard += b"".join(iter(self.rfile.readline, b".\r\n"))
            self.wfile.write(f"{replies.get(command, '250 ok')}\r\n".encode())


def send(directory, address):
    program = [sys.executable, "-W", "error::PendingDeprecationWarning", "-W", "error::DeprecationWarning"]
    variables = {"EMAIL_URL": address, "DJANGO_SETTINGS_MODULE": "project.settings"}
    result = run(directory, "-c", SEND, program=program, **variables)
    assert result.returncode == 0, result.stderr
    return result.stdout


@pytest.mark.parametrize("login", ["", "ann:p%40ss@"])
def test_mail_arrives_at_the_server_of_the_address(tmp_path, login):
    with socketserver.TCPServer(("127.0.0.1", 0), Smtp) as server:
        server.heard = b""
        threading.Thread(target=server.handle_request, daemon=True).start()
        send(tmp_path, f"smtp://{login}127.0.0.1:{server.server_address[1]}")
    assert b"From: steward@localhost" in server.heard
    assert b"Nearly spent." in server.heard
    assert (base64.b64encode(b"\0ann\0p@ss") in server.heard) == bool(login)


def test_mail_is_printed_by_default_or_kept_in_a_directory(tmp_path):
    assert "Nearly spent." in send(tmp_path, "")
    send(tmp_path, f"filemail:///{tmp_path}/mail")
    [file] = (tmp_path / "mail").iterdir()
    assert "Nearly spent." in file.read_text()
