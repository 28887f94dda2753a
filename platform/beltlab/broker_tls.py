"""Having the broker's and the cache's certificate and host name checked.

Left to itself, kombu checks nothing for rediss://, and no host name for amqps://.
"""

import ssl
from urllib.parse import parse_qsl, urlencode, urlsplit

from estimators.errors import BadInput


def with_certificate_checks(name: str, url: str) -> str:
    """Add the checks to the address in the variable `name`, unless it turns them off itself."""
    parts = urlsplit(url)
    if parts.scheme not in ("rediss", "amqps"):
        return url
    if ";" in url:
        # kombu would take it for a list of servers, each with options of its own.
        raise BadInput(f"{name} must name one server. In a password, write ; as %3B.")
    options = dict(parse_qsl(parts.query))
    if parts.scheme == "amqps":
        # kombu would put them in the place of `amqp_options`.
        if any(option.startswith("ssl") for option in options):
            raise BadInput(f"{name} takes no ssl options. Name an authority in SSL_CERT_FILE.")
        return url

    # kombu also knows the spelling CERT_REQUIRED, but the cache's client does not.
    demand = options.get("ssl_cert_reqs", "required").lower().removeprefix("cert_")
    if demand not in ("required", "optional", "none"):
        # kombu would check nothing.
        raise BadInput(f"In {name}, ssl_cert_reqs must be required or none.")
    options["ssl_cert_reqs"] = demand
    if demand != "none":
        options.setdefault("ssl_check_hostname", "true")
    return parts._replace(query=urlencode(options)).geturl()


def amqp_options(url: str) -> dict[str, object] | None:
    """Give Celery's `broker_use_ssl` for amqps://, whose address cannot hold the checks."""
    parts = urlsplit(url)
    if parts.scheme != "amqps":
        return None
    return {"cert_reqs": ssl.CERT_REQUIRED, "server_hostname": parts.hostname}
