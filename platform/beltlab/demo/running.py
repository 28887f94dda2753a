"""The thread that feeds the demo's server: it fills a new demo, and then keeps it streaming."""

from concurrent.futures import Future
from pathlib import Path
from threading import Thread

import msgspec

from beltlab.accounts.models import Organisation
from beltlab.accounts.tenancy import tenant
from beltlab.demo import filling, live

ORGANISATION = "Demo Recycling"


class Demo:
    """The simulated plants. `streams_file` names their streams, once they have been filled."""

    def __init__(self, streams_file: Path) -> None:
        self._streams_file = streams_file
        self._organisation, _is_new = Organisation.objects.get_or_create(
            simulated=True, defaults={"name": ORGANISATION}
        )
        self._plants: Future[list[live.LivePlant]] = Future()

    def start(self) -> None:
        """Start feeding. Call it before the server starts, whose workers a new demo waits for."""
        if self._streams_file.exists():
            # At once, or the scheduler would find the cameras silent.
            stream_ids = msgspec.json.decode(self._streams_file.read_bytes(), type=dict[str, int])
            with tenant(self._organisation.pk):
                self._plants.set_result(live.start_plants(stream_ids))
        Thread(target=self._feed, daemon=True).start()

    def is_ready(self) -> bool:
        """Tell whether there is something to see. Raises whatever has ended the filling."""
        if not self._plants.done():
            return False
        self._plants.result()
        return True

    def fresh_passwords(self) -> dict[str, str]:
        with tenant(self._organisation.pk):
            return filling.fresh_passwords()

    def _feed(self) -> None:
        with tenant(self._organisation.pk):
            if not self._plants.done():
                try:
                    self._plants.set_result(self._fill())
                except Exception as error:
                    self._plants.set_exception(error)
                    return
            live.keep_streaming(self._plants.result())

    def _fill(self) -> list[live.LivePlant]:
        stream_ids = filling.create_plants(self._organisation)
        filling.play_past_weeks(stream_ids)
        plants = live.start_plants(stream_ids)
        filling.help_workers_finish()
        filling.let_streams_train(stream_ids)
        self._streams_file.write_bytes(msgspec.json.encode(stream_ids))
        return plants
