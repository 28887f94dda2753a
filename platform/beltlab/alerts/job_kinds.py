from dataclasses import replace

from django.utils.translation import gettext as _

from beltlab.alerts.calling import call_webhooks
from beltlab.alerts.deliveries import Outcome, record
from beltlab.alerts.mailing import mail_alerts
from beltlab.jobs.kinds import KINDS, Kind
from beltlab.jobs.models import Queue


def show_failure(delivery_id: int) -> None:
    record({delivery_id: Outcome(_("Beltlab failed to send it. Its log says why."), final=True)})


# A first attempt must not wait behind a training run, so it takes turns with the streams. A
# receiver that has failed once moves to the other queue, where it holds up no estimate.
for _name, _work in (("mail alert", mail_alerts), ("call webhook", call_webhooks)):
    KINDS[_name] = Kind(_work, batch=25, give_up=show_failure)
    KINDS[f"{_name} later"] = replace(KINDS[_name], queue=Queue.TRAIN, priority=4)
