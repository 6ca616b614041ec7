"""Which hub a door has joined, and its own keys. They are encrypted like the gallery."""

from contextlib import closing
from pathlib import Path
from typing import Literal

from facelatch.fleet.seal import Keyring, Seal, SecretKeys
from facelatch.home import Home
from facelatch.messages.sealed import BoardId, Part, PublicKeys, RawKey
from facelatch.storage import Database

SCHEMA = Path(__file__).with_name("schema")


class Membership(Part):
    v: Literal[1] = 1
    door: str
    board: BoardId
    hub: PublicKeys
    keys: SecretKeys
    invitation: RawKey

    @classmethod
    def read(cls, home: Home) -> "Membership | None":
        if not home.membership.exists():
            return None
        with closing(Database.open(home, home.membership, SCHEMA)) as database:
            return cls.model_validate_json(database.value("SELECT json FROM membership"))

    def save(self, home: Home) -> None:
        """The file exists only whole, since its being there is what makes a door joined."""
        key = f"x'{home.key()}'"
        with (
            home.drafting(home.membership) as draft,
            closing(Database.create(draft, key, SCHEMA)) as database,
        ):
            database.run("INSERT INTO membership VALUES (?, 0)", self.model_dump_json())

    @property
    def seal(self) -> Seal:
        return Seal(self.door, self.board, Keyring(self.keys), self.hub)

    @property
    def invitation_seal(self) -> Seal:
        keys = SecretKeys(signing=self.invitation, sealing=self.keys.sealing)
        return Seal(self.door, self.board, Keyring(keys), self.hub)
