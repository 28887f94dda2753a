"""The states that a stream's camera can be in, and how each is shown."""

from enum import StrEnum

from beltlab.badges import Badge, Style
from beltlab.languages.messages import Message, phrase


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
    CameraState.FINE: (Style.GOOD, phrase("Camera is fine")),
    CameraState.IDLE: (Style.OPEN, phrase("Photos on demand")),
    CameraState.NONE: (Style.OPEN, phrase("No frame yet")),
    CameraState.SILENT: (Style.BAD, phrase("Camera is silent")),
    CameraState.FROZEN: (Style.BAD, phrase("Camera is frozen: it repeats one image")),
    CameraState.REFUSED: (Style.BAD, phrase("Most frames are refused")),
    CameraState.SPOILT: (Style.BAD, phrase("Camera gives spoilt images")),
    CameraState.DARK: (Style.BAD, phrase("Camera is dark")),
    CameraState.BRIGHT: (Style.BAD, phrase("Camera is overexposed")),
    CameraState.COVERED: (Style.BAD, phrase("Lens is covered")),
    CameraState.BLURRED: (Style.BAD, phrase("Camera is blurred")),
    CameraState.SMEARED: (Style.BAD, phrase("Images are smeared")),
    CameraState.DAMAGED: (Style.BAD, phrase("Images arrive damaged")),
    CameraState.NOISY: (Style.BAD, phrase("Camera is noisy")),
    CameraState.HAZY: (Style.BAD, phrase("View is hazy")),
}


def camera_in_words(state: CameraState) -> Badge:
    style, words = _STYLE_AND_WORDS[state]
    return Badge(style, str(words))


def camera_message(state: CameraState) -> Message:
    """Give the state's words for an alert's title, where they follow a colon."""
    _style, words = _STYLE_AND_WORDS[state]
    return Message("{words:lower}", {"words": words})
