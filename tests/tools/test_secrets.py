import pytest

from tools import secrets


def test_a_secret_is_stored_encrypted_and_an_empty_one_stays_empty():
    token = secrets.encrypt("hunter2 é")
    assert "hunter2" not in token
    assert secrets.decrypt(token) == "hunter2 é"
    assert secrets.encrypt("") == secrets.decrypt("") == ""


def test_a_secret_needs_the_key_that_encrypted_it(settings):
    settings.STEWARD = {"ENCRYPTION_KEYS": ["old"]}
    token = secrets.encrypt("hunter2")
    settings.STEWARD = {"ENCRYPTION_KEYS": ["new", "old"]}
    assert secrets.decrypt(token) == "hunter2"
    settings.STEWARD = {"ENCRYPTION_KEYS": ["new"]}
    with pytest.raises(secrets.SecretUnreadable, match="ENCRYPTION_KEYS"):
        secrets.decrypt(token)


def test_secrets_survive_a_rotation_of_the_secret_key(settings):
    token = secrets.encrypt("hunter2")
    settings.SECRET_KEY_FALLBACKS = [settings.SECRET_KEY]
    settings.SECRET_KEY = "rotated"
    assert secrets.decrypt(token) == "hunter2"
