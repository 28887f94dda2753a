"""An amount or a curve as a short text, without any loss.

The text is the format's number, a letter for the kind of answer, and base64 of the deflated JSON.
"""

import binascii

import msgspec

from beltlab.struct_fields import FORMAT
from estimators.files.deflating import deflate, inflate
from estimators.values.answers import AmountAnswer, CurveAnswer

AMOUNT_MARK = f"{FORMAT}a"
CURVE_MARK = f"{FORMAT}c"
MOST_BYTES = 2**24
PRIMER = (
    b'{"status":"ok","value":,"unit":"% Cu","interval":[,"unit":"g","interval":[],"length_mm":'
    b'{"status":"ok","sieves_mm":[2.0,4.0,5.6,8.0,11.2,16.0,22.4,31.5,45.0,63.0,90.0,125.0],'
    b'"value":[0.0,0.0,100.0,100.0,100.0],"unit":"% passing","interval":null,'
    b'"interval":[[0.0,0.0],[100.0,100.0],[100.0,100.0]],'
    b'"inferred":[true,true,true,true,false,false,false,false,false,false,false,false],'
    b'"d10_mm":null,"d50_mm":,"d80_mm":,"d90_mm":,"oversize_pct":0.0,'
    b'"rosin_rammler":{"size_mm":,"uniformity":1.,"rmse_pct":},'
    b'"swebrec":{"x50_mm":,"max_mm":,"undulation":,"rmse_pct":},"particles":,"largest_mm":,'
    b'"loaded_pct":,"outlined_pct":,"fines_pct":,"unexplained_pct":,'
    b'"shapes":[{"from_mm":4.0,"to_mm":8.0,"particles":},'
    b'{"from_mm":8.0,"to_mm":16.0,"particles":},{"from_mm":16.0,"to_mm":31.5,"particles":},'
    b'{"from_mm":31.5,"to_mm":63.0,"particles":,"length_mm":,"width_mm":,"elongation":1.'
)
"""What answers often hold. Never change a byte: stored answers open only with these."""

_DECODERS: dict[str, msgspec.json.Decoder[AmountAnswer] | msgspec.json.Decoder[CurveAnswer]] = {
    AMOUNT_MARK: msgspec.json.Decoder(AmountAnswer),
    CURVE_MARK: msgspec.json.Decoder(CurveAnswer),
}


def shortened(answer: AmountAnswer | CurveAnswer) -> str:
    mark = CURVE_MARK if isinstance(answer, CurveAnswer) else AMOUNT_MARK
    as_json = msgspec.json.encode(answer)
    # NaN is written as null, and the database cannot look inside to refuse that.
    _DECODERS[mark].decode(as_json)
    deflated = deflate(as_json, PRIMER)
    return mark + binascii.b2a_base64(deflated, newline=False).decode()


def expanded(text: str) -> AmountAnswer | CurveAnswer:
    """Read what `shortened` wrote. Fields that were added since get their defaults."""
    mark, encoded = text[:2], text[2:]
    if mark not in _DECODERS:
        raise ValueError(f"A newer Beltlab wrote this answer, in format {mark}. Upgrade.")
    deflated = binascii.a2b_base64(encoded)
    return _DECODERS[mark].decode(inflate(deflated, MOST_BYTES, PRIMER))
