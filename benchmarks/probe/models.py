from django.db import models


class Booking(models.Model):
    marker = models.CharField(max_length=100)  # not unique, so that a doubled write would show

    def __str__(self) -> str:
        return self.marker
