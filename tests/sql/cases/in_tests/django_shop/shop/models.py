from django.db import models


class Wallet(models.Model):
    email = models.TextField(default="ann@example.org")
    balance = models.IntegerField()


class Entry(models.Model):
    text = models.TextField(null=True)
