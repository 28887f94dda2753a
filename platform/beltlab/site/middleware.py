"""What the operator learns of each request."""

from beltlab.accounts.middleware import Handler


def observe(get_response: Handler) -> Handler:
    return get_response
