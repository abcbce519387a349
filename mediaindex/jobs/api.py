"""API endpoints to inspect, pause and resume the queue."""

from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.viewsets import ViewSet

from mediaindex.accounts.access import CanIngest, get_request_user
from mediaindex.core.api.validation import validate_request
from mediaindex.jobs import control, state
from mediaindex.models import Job, Worker
from mediaindex.models.jobs import Failure, JobKind


class WorkerSerializer(serializers.ModelSerializer):
    class Meta:
        model = Worker
        fields = ["id", "host", "pid", "problem", "started_at"]


class JobSerializer(serializers.ModelSerializer):
    name = serializers.CharField(source="__str__")
    kind = serializers.CharField(help_text=", ".join(JobKind.values))
    file = serializers.IntegerField(source="location_id", allow_null=True)

    class Meta:
        model = Job
        fields = ["name", "kind", "file", "worker", "progress", "attempts", "started_at"]


class QueueSerializer(serializers.Serializer):
    queued = serializers.IntegerField()
    done = serializers.IntegerField()
    failed = serializers.IntegerField()
    transcriptions_waiting = serializers.IntegerField(help_text="These are not in `queued`.")
    transcriptions_failed = serializers.IntegerField(help_text="These are not in `failed`.")
    progress = serializers.FloatField(help_text="The share of all files that is finished.")
    speed = serializers.FloatField(allow_null=True, help_text="Times real time, over all workers.")
    left_s = serializers.FloatField(allow_null=True, help_text="An estimate, from files' sizes.")
    is_paused = serializers.BooleanField()
    obstacle = serializers.CharField(
        source="blocked_reason", allow_null=True, help_text="Why no queued file will start."
    )
    workers = WorkerSerializer(many=True)
    running = JobSerializer(many=True)
    upcoming = JobSerializer(many=True, help_text="The head of the queue.")


class RetrySerializer(serializers.Serializer):
    failure = serializers.ChoiceField(Failure.choices, required=False, help_text="Only this kind.")


class RetriedSerializer(serializers.Serializer):
    retried = serializers.IntegerField()


_queue_state_schema = extend_schema(request=None, responses=QueueSerializer)


class QueueViewSet(ViewSet):
    permission_classes = [CanIngest]

    @_queue_state_schema
    def show(self, request: Request) -> Response:
        """Progress, speed, time left and workers."""
        return Response(QueueSerializer(state.get_queue_state()).data)

    @_queue_state_schema
    def pause(self, request: Request) -> Response:
        """Start no more jobs. Those that have begun are finished."""
        control.pause_queue(get_request_user(request).get_username())
        return self.show(request)

    @_queue_state_schema
    def resume(self, request: Request) -> Response:
        """Start jobs again."""
        control.resume_queue()
        return self.show(request)

    @extend_schema(request=RetrySerializer, responses=RetriedSerializer)
    def retry(self, request: Request) -> Response:
        """Queue failed files and transcriptions again."""
        params = validate_request(RetrySerializer, request)
        return Response({"retried": control.retry_jobs(Job.objects.filter(**params))})
