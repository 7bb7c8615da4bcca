from django.db import transaction
from django.urls import include, path
from rest_framework.renderers import JSONRenderer
from rest_framework.response import Response
from rest_framework.views import APIView

from benchmarks.bare.models import Entry, State, Task
from core.api.authentication import BearerToken


class Save(APIView):
    """It shares Casekeep's middleware and authentication, so tuning those makes it quicker too."""

    authentication_classes = [BearerToken]
    renderer_classes = [JSONRenderer]

    def post(self, request, task_id):
        with transaction.atomic():
            task = Task.objects.select_for_update().get(pk=task_id)
            state = State.objects.create(task=task, data=request.data)
            Entry.objects.create(task=task, number=task.steps)
            Task.objects.filter(pk=task_id).update(steps=task.steps + 1)
        return Response({"id": state.pk}, status=201)


urlpatterns = [path("api/v1/bare/<int:task_id>", Save.as_view()), path("", include("casekeep.urls"))]
