from django import template

from beltlab.accounts.access import Access
from beltlab.alerts.episodes import listed

register = template.Library()


@register.simple_tag
def unacknowledged_alerts(access: Access) -> int:
    return listed(access, state="unacknowledged").count()
