from django.db import models


class Task(models.Model):
    steps = models.IntegerField()


class State(models.Model):
    task = models.ForeignKey(Task, models.PROTECT)
    data = models.JSONField()


class Entry(models.Model):
    task = models.ForeignKey(Task, models.PROTECT)
    number = models.IntegerField()
