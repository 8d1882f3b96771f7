from django.urls import path
from django.views.generic import DetailView, ListView

from examples.shop.models import Product

app_name = "shop"
urlpatterns = [
    path("", ListView.as_view(model=Product, ordering="pk"), name="products"),
    path("<int:pk>/", DetailView.as_view(model=Product), name="product"),
]
