from typing import Annotated, Any

from django.core.files import File
from django.http import HttpResponse
from django.utils.http import content_disposition_header
from django.utils.translation import gettext as _
from pydantic import WithJsonSchema

from agents.api.base import ApiView, Reply, operation
from agents.api.parsing import Body, Id
from agents.errors import NotFound
from agents.models import Attachment
from agents.services.conversations import files
from agents.services.conversations.messages import describe_file

# Not SVG, which can hold script.
SHOWN_INLINE = {"image/png", "image/jpeg", "image/gif", "image/webp"}


class Upload(Reply):
    id: Id
    name: str
    media_type: str
    size: int


class NewUpload(Body):
    file: Annotated[File, WithJsonSchema({"type": "string", "format": "binary"})]


def download(upload: Attachment) -> HttpResponse:
    try:
        with upload.file.open("rb") as opened:
            content = opened.read()
    except FileNotFoundError:
        raise NotFound("not_found", _("This file is no longer stored.")) from None
    inline = upload.media_type in SHOWN_INLINE
    headers = {
        "Content-Disposition": content_disposition_header(not inline, upload.name),
        "Content-Security-Policy": "sandbox; default-src 'none'",
        "X-Content-Type-Options": "nosniff",
        "Cache-Control": "private, no-cache",
    }
    return HttpResponse(content, upload.media_type if inline else "application/octet-stream", headers=headers)


class Uploads(ApiView):
    for_visitors = True

    def max_files(self) -> int:
        return 1

    @operation("upload_file", Upload, status=201, errors=[507], form=NewUpload)
    def post(self, body: NewUpload) -> Any:
        """Upload a file, to name in a run's `attachments`."""
        return describe_file(files.upload(self.actor, body.file))


class OneUpload(ApiView):
    for_visitors = True

    @operation("download_file", bytes, media_type="*/*")
    def get(self, id: str) -> Any:
        """Download a file: your own or, with log rights, one that went to a run."""
        return download(files.get_file(self.actor, id))

    @operation("delete_file", None, status=204, errors=[409])
    def delete(self, id: str) -> None:
        """Delete a file of your own that was never sent."""
        files.delete_file(self.actor, id)
