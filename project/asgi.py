from django.core.asgi import get_asgi_application
from servestatic import ServeStaticASGI

from .static import with_static_files

application = with_static_files(ServeStaticASGI, get_asgi_application())
