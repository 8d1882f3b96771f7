from django.conf import settings
from django.db import models


class Loan(models.Model):
    borrower = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE)
    item = models.CharField(max_length=50)

    def __str__(self):
        return self.item
