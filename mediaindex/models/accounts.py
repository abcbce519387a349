"""Users, API tokens and failed logins."""

from typing import Any

from django.contrib.auth.models import AbstractUser
from django.contrib.postgres.fields import ArrayField
from django.db import models
from django.db.models.functions import Now


class Role(models.TextChoices):
    VIEWER = "viewer"
    REVIEWER = "reviewer"
    INGESTER = "ingester"
    ADMIN = "admin"


class User(AbstractUser):
    """`role` determines all permissions. `is_staff` and `is_superuser` are derived from it."""

    role = models.CharField(max_length=12, choices=Role, default=Role.VIEWER)
    group_names = ArrayField(
        models.TextField(),
        default=list,
        db_default=[],
        blank=True,
        help_text="They open the libraries that are limited to them.",
    )
    issuer = models.TextField(
        blank=True, default="", db_default="", editable=False, help_text="Set for single sign-on."
    )
    subject = models.CharField(
        max_length=255, blank=True, default="", db_default="", editable=False
    )

    class Meta(AbstractUser.Meta):
        constraints = [
            models.UniqueConstraint(
                name="one_user_per_identity",
                fields=["issuer", "subject"],
                condition=~models.Q(issuer=""),
            )
        ]

    def save(self, *args: Any, **kwargs: Any) -> None:
        if self._state.adding and self.is_superuser:  # set by `createsuperuser`
            self.role = Role.ADMIN
        self.is_staff = self.is_superuser = self.role == Role.ADMIN
        super().save(*args, **kwargs)

    def has_usable_password(self) -> bool:
        return not self.issuer and super().has_usable_password()

    def get_library_groups(self) -> list[str] | None:
        """Return None for an admin, who sees every library."""
        return None if self.is_superuser else self.group_names

    @property
    def can_review(self) -> bool:
        return self.role in (Role.REVIEWER, Role.ADMIN)

    @property
    def can_ingest(self) -> bool:
        return self.role in (Role.INGESTER, Role.ADMIN)

    @property
    def can_describe(self) -> bool:
        return self.can_review or self.can_ingest


class Token(models.Model):
    """A bearer token with its user's permissions. Only a hash of the secret is stored."""

    user = models.ForeignKey(User, models.CASCADE, related_name="tokens")
    name = models.CharField(max_length=100, help_text="What it is for.")
    digest = models.CharField(max_length=64, unique=True, help_text="SHA-256 of the secret.")
    created_at = models.DateTimeField(db_default=Now(), editable=False)
    used_at = models.DateTimeField(null=True, blank=True, help_text="To the nearest hour.")

    def __str__(self) -> str:
        return self.name


class SignInAttempt(models.Model):
    """A failed login, recorded for throttling."""

    account = models.CharField(max_length=64, db_index=True, help_text="A keyed hash of the name.")
    address = models.CharField(max_length=64, db_index=True)
    created_at = models.DateTimeField(db_index=True)

    def __str__(self) -> str:
        return f"Attempt from {self.address}"
