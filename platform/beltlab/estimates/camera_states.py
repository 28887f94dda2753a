"""The states that a stream's camera can be in, and how each is shown."""

from enum import StrEnum

from django.utils.translation import gettext_lazy as _

from beltlab.badges import Badge, Style


class CameraState(StrEnum):
    FINE = "fine"
    IDLE = "idle"
    NONE = "none"
    SILENT = "silent"
    FROZEN = "frozen"
    REFUSED = "refused"
    """Most of its latest frames are refused."""
    SPOILT = "spoilt"
    """Its images have a trouble that has no state of its own."""
    # The rest are the values of `Frame.trouble`.
    DARK = "dark"
    BRIGHT = "bright"
    COVERED = "covered"
    DAMAGED = "damaged"
    NOISY = "noisy"
    HAZY = "hazy"
    BLURRED = "blurred"
    SMEARED = "smeared"

    @classmethod
    def of_trouble(cls, trouble: str) -> "CameraState":
        try:
            return cls(trouble)
        except ValueError:
            return cls.SPOILT

    @property
    def is_trouble(self) -> bool:
        return self not in (CameraState.FINE, CameraState.IDLE, CameraState.NONE)


_STYLE_AND_WORDS = {
    CameraState.FINE: (Style.GOOD, _("Camera is fine")),
    CameraState.IDLE: (Style.OPEN, _("Photos on demand")),
    CameraState.NONE: (Style.OPEN, _("No frame yet")),
    CameraState.SILENT: (Style.BAD, _("Camera is silent")),
    CameraState.FROZEN: (Style.BAD, _("Camera is frozen: it repeats one image")),
    CameraState.REFUSED: (Style.BAD, _("Most frames are refused")),
    CameraState.SPOILT: (Style.BAD, _("Camera gives spoilt images")),
    CameraState.DARK: (Style.BAD, _("Camera is dark")),
    CameraState.BRIGHT: (Style.BAD, _("Camera is overexposed")),
    CameraState.COVERED: (Style.BAD, _("Lens is covered")),
    CameraState.BLURRED: (Style.BAD, _("Camera is blurred")),
    CameraState.SMEARED: (Style.BAD, _("Images are smeared")),
    CameraState.DAMAGED: (Style.BAD, _("Images arrive damaged")),
    CameraState.NOISY: (Style.BAD, _("Camera is noisy")),
    CameraState.HAZY: (Style.BAD, _("View is hazy")),
}


def camera_in_words(state: CameraState) -> Badge:
    style, words = _STYLE_AND_WORDS[state]
    return Badge(style, str(words))
