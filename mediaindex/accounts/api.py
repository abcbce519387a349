"""API endpoints for the authenticated user, their tokens, and the management of accounts."""

from django.contrib.auth import update_session_auth_hash
from django.db.models import QuerySet
from drf_spectacular.utils import extend_schema
from rest_framework import generics, serializers
from rest_framework.permissions import IsAdminUser
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from mediaindex.accounts import tokens, users
from mediaindex.accounts.access import get_request_user
from mediaindex.core.api.serializers import GroupNamesField, ProblemSerializer
from mediaindex.core.api.validation import validate_request
from mediaindex.models import Role, Token, User


class AccountSerializer(serializers.ModelSerializer):
    class Meta:
        model = User
        fields = ["username", "role"]


class AccountView(APIView):
    """Who you are."""

    @extend_schema(responses=AccountSerializer)
    def get(self, request: Request) -> Response:
        return Response(AccountSerializer(request.user).data)


class PasswordSerializer(serializers.Serializer):
    old_password = serializers.CharField(trim_whitespace=False, max_length=1000)
    new_password = serializers.CharField(trim_whitespace=False, max_length=1000)


class PasswordView(APIView):
    """Change your password. Your other sessions end; your tokens stay."""

    @extend_schema(request=PasswordSerializer, responses={204: None})
    def post(self, request: Request) -> Response:
        passwords = validate_request(PasswordSerializer, request)
        users.update_password(request._request, get_request_user(request), **passwords)
        if request.session.session_key:
            update_session_auth_hash(request._request, get_request_user(request))
        return Response(status=204)


class TokenSerializer(serializers.ModelSerializer):
    class Meta:
        model = Token
        fields = ["id", "name", "created_at", "used_at"]
        read_only_fields = ["used_at"]


class NewTokenSerializer(TokenSerializer):
    secret = serializers.CharField(read_only=True, help_text="Given only this once.")

    class Meta(TokenSerializer.Meta):
        fields = [*TokenSerializer.Meta.fields, "secret"]


class _UserTokensView(generics.GenericAPIView):
    queryset = Token.objects.all()
    serializer_class = TokenSerializer

    def get_queryset(self) -> QuerySet[Token]:
        return super().get_queryset().filter(user=self.request.user.pk)


class TokenListView(_UserTokensView, generics.ListAPIView):
    """Your tokens. Each may do whatever your role allows."""

    @extend_schema(responses={201: NewTokenSerializer})
    def post(self, request: Request) -> Response:
        token, secret = tokens.create_token(
            get_request_user(request), **validate_request(TokenSerializer, request)
        )
        return Response({**TokenSerializer(token).data, "secret": secret}, status=201)


class TokenView(_UserTokensView, generics.DestroyAPIView):
    """Revoke a token."""


class UserSerializer(serializers.ModelSerializer):
    revision = serializers.SerializerMethodField(help_text="Send this back to change the account.")
    groups = GroupNamesField(source="group_names")

    class Meta:
        model = User
        fields = [
            "id",
            "username",
            *users.MANAGED_FIELDS,
            "groups",
            "issuer",
            "last_login",
            "revision",
        ]

    def get_revision(self, user: User) -> str:
        return users.get_revision(user)


class NewUserSerializer(serializers.Serializer):
    username = serializers.CharField(max_length=150)
    role = serializers.ChoiceField(Role.choices, default=Role.VIEWER)
    first_name = serializers.CharField(max_length=150, required=False, allow_blank=True)
    last_name = serializers.CharField(max_length=150, required=False, allow_blank=True)
    groups = GroupNamesField(source="group_names", help_text="They open limited libraries.")


class UserEditSerializer(NewUserSerializer):
    username = None  # type: ignore[assignment]
    revision = serializers.CharField(max_length=50, help_text="As you last saw it.")
    role = serializers.ChoiceField(Role.choices, required=False)
    is_active = serializers.BooleanField(required=False)


class NewPasswordSerializer(serializers.Serializer):
    username = serializers.CharField()
    secret = serializers.CharField(help_text="The password. It is given only this once.")


class _UsersView(generics.GenericAPIView):
    permission_classes = [IsAdminUser]
    queryset = User.objects.all()
    serializer_class = UserSerializer


class UserListView(_UsersView, generics.ListAPIView):
    """Every account."""

    @extend_schema(request=NewUserSerializer, responses={201: NewPasswordSerializer})
    def post(self, request: Request) -> Response:
        fields = validate_request(NewUserSerializer, request)
        name = fields.pop("username")
        return Response({"username": name, "secret": users.create_user(name, **fields)}, 201)


class UserView(_UsersView, generics.RetrieveAPIView):
    @extend_schema(
        request=UserEditSerializer, responses={200: UserSerializer, 409: ProblemSerializer}
    )
    def patch(self, request: Request, pk: int) -> Response:
        """Change an account's role or name, or disable it. What is left out stays as it was."""
        user = users.update_user(self.get_object(), **validate_request(UserEditSerializer, request))
        return Response(UserSerializer(user).data)


class PasswordResetView(_UsersView):
    """Give an account a new password. This enables it, and ends its sessions."""

    @extend_schema(request=None, responses=NewPasswordSerializer)
    def post(self, request: Request, pk: int) -> Response:
        name = self.get_object().username
        password = users.reset_password(name)
        if request.session.session_key:  # keeps the session if the account is the caller's own
            update_session_auth_hash(request._request, self.get_object())
        return Response({"username": name, "secret": password})
