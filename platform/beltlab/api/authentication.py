"""The middleware has already looked the token up; this tells REST framework what it found."""

from typing import TYPE_CHECKING, Any

from drf_spectacular.extensions import OpenApiAuthenticationExtension
from rest_framework.authentication import BaseAuthentication
from rest_framework.exceptions import AuthenticationFailed
from rest_framework.permissions import BasePermission
from rest_framework.request import Request

from beltlab.accounts.access import Access
from beltlab.accounts.middleware import access_of

if TYPE_CHECKING:
    from rest_framework.views import APIView


class BearerToken(BaseAuthentication):
    advice = "Send 'Authorization: Bearer TOKEN'."

    def authenticate(self, request: Request) -> tuple[None, Access] | None:
        access = access_of(request)
        if access:
            return None, access
        if "Authorization" in request.headers:
            raise AuthenticationFailed(f"Unknown token. {self.advice}")
        return None

    def authenticate_header(self, request: Request) -> str:
        return "Bearer"


class BasicToken(BearerToken):
    """The token as the password of any user, which is what Power BI can keep for a refresh."""

    advice = "Send 'Authorization: Bearer TOKEN', or the token as a Basic password."

    def authenticate_header(self, request: Request) -> str:
        return 'Basic realm="Beltlab", Bearer'


class HasToken(BasePermission):
    def has_permission(self, request: Request, view: "APIView") -> bool:
        return request.auth is not None


# Defining it is enough for drf-spectacular to describe the tokens in the schema.
class BearerTokenScheme(OpenApiAuthenticationExtension):  # type: ignore[no-untyped-call]
    target_class = BearerToken
    name = "token"

    def get_security_definition(self, auto_schema: Any) -> dict[str, str]:
        return {"type": "http", "scheme": "bearer"}


class BasicTokenScheme(OpenApiAuthenticationExtension):  # type: ignore[no-untyped-call]
    target_class = BasicToken
    name = "token_as_password"

    def get_security_definition(self, auto_schema: Any) -> dict[str, str]:
        return {"type": "http", "scheme": "basic"}
