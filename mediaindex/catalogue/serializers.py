"""The schema of a movie's `streams`, which `StreamSelection.to_report` builds."""

from typing import get_args

from rest_framework import serializers

from analysis.core.selection import ChannelContent


class StreamOutcomeSerializer(serializers.Serializer):
    analysed = serializers.BooleanField()
    reason = serializers.CharField(allow_null=True, help_text="Why it was skipped.")


class ServiceSerializer(StreamOutcomeSerializer):
    id = serializers.IntegerField(help_text="The programme number in the transport stream.")
    name = serializers.CharField(allow_blank=True)


class PictureTrackSerializer(StreamOutcomeSerializer):
    track = serializers.IntegerField(help_text="Counts from 1, within the analysed service.")
    codec = serializers.CharField(help_text="Several, with commas, if it changes midway.")


class SoundChannelsSerializer(PictureTrackSerializer):
    channels = serializers.ListField(child=serializers.IntegerField(), help_text="From 1.")
    burst_codec = serializers.CharField(allow_null=True, help_text="Of decoded SMPTE 337 bursts.")
    content = serializers.ChoiceField(get_args(ChannelContent.__value__))


class StreamsSerializer(serializers.Serializer):
    services = ServiceSerializer(many=True)
    picture = PictureTrackSerializer(many=True)
    sound = SoundChannelsSerializer(many=True)
