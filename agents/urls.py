from django.urls import URLPattern, URLResolver

app_name = "steward"
urlpatterns: list[URLPattern | URLResolver] = []
