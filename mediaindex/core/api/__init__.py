"""Pagination, validation and serializers that the API of every feature shares."""
