from django.http import HttpResponse


class Nobody:
    def has_permission(self, request, view):
        return False


def hide(exception, context):
    return HttpResponse("The host's error page", status=418)


def stamp(result, **_):
    return result | {"x-host": True}
