"""How Beltlab talks to the OIDC provider, where allauth's defaults would not do."""

import ssl
from typing import Any

from allauth.socialaccount.providers.openid_connect.views import OpenIDConnectOAuth2Adapter
from requests.adapters import HTTPAdapter


class OidcClient(OpenIDConnectOAuth2Adapter):  # type: ignore[misc]
    @property
    def basic_auth(self) -> bool:
        """Whether the secret goes in a header, as is the standard if the provider names no way."""
        if "token_endpoint_auth_methods_supported" not in self.openid_config:
            return True
        return bool(super().basic_auth)


class SystemTrust(HTTPAdapter):
    """Also trusts the system's certificates, among which a plant can put its own authority's."""

    def build_connection_pool_key_attributes(self, *args: Any, **kwargs: Any) -> Any:
        host, pool = super().build_connection_pool_key_attributes(*args, **kwargs)
        return host, {**pool, "ssl_context": ssl.create_default_context()}
