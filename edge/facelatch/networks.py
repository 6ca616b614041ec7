"""The two pretrained networks, SFace and YuNet: getting them, checking them and reading them."""

import hashlib
import os
import urllib.request
from dataclasses import dataclass
from http.client import HTTPException
from pathlib import Path
from typing import BinaryIO

from facelatch.errors import FacelatchError

MODEL_HUB = "https://huggingface.co"
_TIMEOUT_S = 10


class NetworkError(FacelatchError):
    """A network cannot be had, or is not the file that its makers published."""


@dataclass(frozen=True)
class NetworkFile:
    repository: str
    name: str
    size: int
    sha256: str

    def checked(self, source: BinaryIO) -> bytes:
        data = source.read(self.size + 1)
        if hashlib.sha256(data).hexdigest() != self.sha256:
            raise NetworkError(f"{self.name} is damaged or another file: its checksum is wrong")
        return data

    def read(self, folder: Path) -> bytes:
        try:
            if not (folder / self.name).is_file():  # opening a pipe would wait for ever
                raise NetworkError(f"there is no file {self.name} in {folder}")
            with (folder / self.name).open("rb") as file:
                return self.checked(file)
        except OSError as error:
            raise NetworkError(f"{folder / self.name}: {error.strerror}") from None

    def download(self, model_hub: str) -> bytes:
        url = f"{model_hub.rstrip('/')}/{self.repository}/resolve/main/{self.name}"
        try:
            with urllib.request.urlopen(url, timeout=_TIMEOUT_S) as response:
                return self.checked(response)
        except (OSError, HTTPException, ValueError) as error:
            raise NetworkError(
                f"{url} cannot be downloaded ({error}). Get {SFACE.name} and {YUNET.name} on "
                "another computer, and give their folder with --from"
            ) from None


SFACE = NetworkFile(
    "opencv/face_recognition_sface",
    "face_recognition_sface_2021dec_int8bq.onnx",
    10_667_852,
    "fb143eea07838aa532d1c95df5f69899974ea0140e1fba05e94204be13ed74ee",
)
YUNET = NetworkFile(
    "opencv/face_detection_yunet",
    "face_detection_yunet_2023mar_int8bq.onnx",
    122_489,
    "49f000ec501fef24739071fc7e68267d32209045b6822c0c72dce1da25726f10",
)
FILES = (SFACE, YUNET)


@dataclass(frozen=True, repr=False)
class Networks:
    """Both files' bytes, each checked against its pinned checksum."""

    sface: bytes
    yunet: bytes

    @classmethod
    def read(cls, folder: Path | str) -> "Networks":
        return cls(*(file.read(Path(folder)) for file in FILES))

    @classmethod
    def download(cls, model_hub: str | None = None) -> "Networks":
        model_hub = model_hub or os.environ.get("HF_ENDPOINT") or MODEL_HUB
        return cls(*(file.download(model_hub) for file in FILES))

    @property
    def files(self) -> dict[str, bytes]:
        return {SFACE.name: self.sface, YUNET.name: self.yunet}
