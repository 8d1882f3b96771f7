from django.core.wsgi import get_wsgi_application
from servestatic import ServeStatic

from .static import with_static_files

application = with_static_files(ServeStatic, get_wsgi_application())
