from django.db import models


class Booking(models.Model):
    marker = models.CharField(max_length=100)  # not unique, so that a doubled write would show

    def __str__(self) -> str:
        return self.marker


class Enquiry(models.Model):
    number = models.IntegerField(unique=True)
    verdict = models.CharField(max_length=100, blank=True)  # a trigger fills it in

    def __str__(self) -> str:
        return str(self.number)
