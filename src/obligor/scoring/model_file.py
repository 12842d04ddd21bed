"""The model file: a zip of JSON and of members in their libraries' own formats. No pickle."""

import hashlib
import io
import json
import zipfile
import zlib
from pathlib import Path

from pydantic import ValidationError

from obligor.base.errors import InputError
from obligor.base.version import __version__
from obligor.scoring.model import Model

FORMAT_VERSION = 3
MAX_BYTES = 512 * 2**20
MAX_MEMBERS = 2000

_MANIFEST, _MODEL = "manifest.json", "model.json"
_HASH_LENGTH = 64
# What zipfile and json raise for bytes that are not what they claim to be.
_DAMAGE = (
    zipfile.BadZipFile,
    zlib.error,
    EOFError,
    KeyError,
    OverflowError,
    RuntimeError,
    TypeError,
    ValueError,
)


def model_bytes(model: Model) -> bytes:
    """Return the model's file. The same model always gives the same bytes."""
    members: dict[str, bytes] = {}
    description = model.model_dump(mode="json", context={"members": members})
    members = {_MODEL: json.dumps(description, allow_nan=False).encode(), **members}
    manifest = {
        "format": "obligor-model",
        "format_version": FORMAT_VERSION,
        "written_by": __version__,
        "sha256": {name: digest(content) for name, content in members.items()},
    }
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, content in {
            _MANIFEST: json.dumps(manifest, indent=2).encode(),
            **members,
        }.items():
            archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)
        archive.comment = bytes(_HASH_LENGTH)
    # The zip's comment is a hash of all before it, for the bytes that no member's hash covers.
    body = buffer.getvalue()[:-_HASH_LENGTH]
    return body + digest(body).encode()


def save_model(model: Model, path: Path) -> None:
    """Write the model's file."""
    path.write_bytes(model_bytes(model))


def load_model(path: Path) -> Model:
    """Read a model's file. Every hash is checked before any library sees a member."""
    try:
        if path.stat().st_size > MAX_BYTES:
            raise _too_large(path)
        content = path.read_bytes()
    except OSError as error:
        raise InputError(
            f"Cannot open the model {path}: {error.strerror}. "
            "Give the model.obligor that 'obligor train' wrote."
        ) from None
    try:
        members = _checked_members(content, path)
        return Model.model_validate(json.loads(members[_MODEL]), context={"members": members})
    except InputError:
        raise
    except ValidationError as error:
        problem = error.errors()[0]
        raise _damaged(path, f"{'.'.join(map(str, problem['loc']))}: {problem['msg']}") from None
    except _DAMAGE as error:
        raise _damaged(path, str(error)) from None


def digest(content: bytes) -> str:
    """Return the SHA-256 hash, as ``sha256sum`` prints it."""
    return hashlib.sha256(content).hexdigest()


def _checked_members(content: bytes, path: Path) -> dict[str, bytes]:
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        entries = archive.infolist()
        if len(entries) > MAX_MEMBERS or sum(entry.file_size for entry in entries) > MAX_BYTES:
            raise _too_large(path)
        if any(
            entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)
            for entry in entries
        ):
            raise _damaged(path, "a member is packed in an unknown way")
        manifest = json.loads(_unpack(archive, _MANIFEST))
        if manifest["format_version"] > FORMAT_VERSION:
            raise InputError(
                f"{path} has format version {manifest['format_version']}, which is newer than "
                f"the version {FORMAT_VERSION} that this obligor reads. Upgrade obligor."
            )
        # A zip that was packed again has no comment, and ends in that comment's length.
        if (
            not content.endswith(b"\0\0")
            and archive.comment != digest(content[:-_HASH_LENGTH]).encode()
        ):
            raise _damaged(path, "its bytes do not match its hash")
        members = {name: _unpack(archive, name) for name in manifest["sha256"]}
    for name, member in members.items():
        if digest(member) != manifest["sha256"][name]:
            raise _damaged(path, f"{name} does not match its hash")
    return members


def _unpack(archive: zipfile.ZipFile, name: str) -> bytes:
    # Reading with no size would inflate the whole stream, whatever size the entry claims.
    with archive.open(name) as member:
        return member.read(archive.getinfo(name).file_size)


def _damaged(path: Path, cause: str) -> InputError:
    return InputError(
        f"{path} is damaged, or is not an obligor model ({cause:.200}). "
        "Copy it again, in binary mode, or train again."
    )


def _too_large(path: Path) -> InputError:
    return InputError(
        f"{path} is past a model's limits of {MAX_BYTES // 2**20} MB unpacked and "
        f"{MAX_MEMBERS:,} members. Check that it is the file that 'obligor train' wrote."
    )
