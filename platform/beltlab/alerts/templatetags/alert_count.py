from django import template

from beltlab.accounts.access import Access
from beltlab.alerts.episodes import list_alerts

register = template.Library()


@register.simple_tag
def unacknowledged_alerts(access: Access) -> int:
    return list_alerts(access, state="unacknowledged").count()
