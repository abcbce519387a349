"""Bearer token authentication for the API."""

from rest_framework.authentication import TokenAuthentication
from rest_framework.exceptions import AuthenticationFailed

from mediaindex.accounts import tokens
from mediaindex.models import Token, User


class BearerAuthentication(TokenAuthentication):
    keyword = "Bearer"

    def authenticate_credentials(self, key: str) -> tuple[User, Token]:
        token = tokens.find_token(key)
        if token is None:
            raise AuthenticationFailed("This token is unknown, was revoked, or has expired.")
        return token.user, token
