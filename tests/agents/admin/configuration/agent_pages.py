"""Filling in the admin's configuration forms as a browser would."""

from django.urls import reverse


def url(page, *arguments):
    return reverse(f"admin:steward_{page}", args=arguments)


def filled(response, **edits):
    """What a browser posts for the form on this page, after these edits."""
    data = {}
    for field in response.context["adminform"].form:
        value = edits.pop(field.name, field.value())
        if value is not None and value is not False:
            data[field.name] = value.replace("\n", "\r\n") if isinstance(value, str) else value
    return data | edits


def submit(client, address, **edits):
    return client.post(address, filled(client.get(address), **edits), follow=True)
