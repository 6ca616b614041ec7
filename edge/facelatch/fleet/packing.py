"""An enrolment on the wire."""

import zlib
from datetime import datetime

from facelatch.errors import FacelatchError
from facelatch.face.enrolment import Enrolment
from facelatch.messages.sync import PackedFace

MAX_ENROLMENT_BYTES = 250_000


def pack(enrolment: bytes, enrolled: datetime) -> PackedFace:
    parsed = Enrolment.from_bytes(enrolment)
    return PackedFace.model_validate(
        {
            "enrolment": zlib.compress(enrolment),
            "views": len(parsed.views),
            "pictures": sorted(parsed.picture_kinds),
            "enrolled": enrolled,
        }
    )


def unpack(face: PackedFace) -> bytes:
    stream = zlib.decompressobj()
    try:
        enrolment = stream.decompress(face.enrolment, MAX_ENROLMENT_BYTES)
    except zlib.error:
        raise FacelatchError("an enrolment is damaged") from None
    if not stream.eof:
        raise FacelatchError(f"an enrolment is cut off, or over {MAX_ENROLMENT_BYTES:,} bytes")
    return enrolment
