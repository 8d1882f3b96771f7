import django
from asgiref.sync import sync_to_async
from django.core.handlers.asgi import ASGIHandler
from django.http import HttpRequest, HttpResponseBase
from servestatic import ServeStaticASGI

from agents.asgi import Door

from .static import with_static_files


class Handler(ASGIHandler):
    """Runs the middleware and the view in one go, since all are synchronous.

    Django's own handler crosses to a thread and back twice for each middleware, which costs more than
    most views do.
    """

    def load_middleware(self, is_async: bool = False) -> None:
        super().load_middleware(is_async=False)

    async def get_response_async(self, request: HttpRequest) -> HttpResponseBase:
        return await sync_to_async(self.get_response)(request)


django.setup(set_prefix=False)
application = with_static_files(ServeStaticASGI, Door(Handler()))
