"""Which of the listed members, invitations and tokens someone may change."""

from collections.abc import Iterable
from typing import NamedTuple

from beltlab.accounts.access import Access
from beltlab.accounts.models import Invitation, Membership, Token


class ListedGrant(NamedTuple):
    row: Membership | Invitation | Token
    may_change: bool


def listed_grants(
    access: Access, rows: Iterable[Membership | Invitation | Token]
) -> list[ListedGrant]:
    """Mark each row by whether the caller could have granted its role, and so may take it away."""
    return [ListedGrant(row, access.may_grant(row.role, row.plant_id)) for row in rows]
