"""Reading a growing file, plain or zstd, as blocks of whole lines, from where an earlier read stopped. It blocks."""

import codecs
import json
import zlib
from collections.abc import Generator, Iterator
from typing import BinaryIO, NamedTuple

from vagus import Refused, Value

#: With less, glibc hands the memory back after each block, and the faults cost as much as the decoding.
BLOCK_BYTES = 1024 * 1024
#: A longer line counts as unreadable. Pasted images make lines of several megabytes.
MAX_LINE_BYTES = 32 * 1024 * 1024
#: Small, because 4 bytes of zstd can stand for 128 KB.
ZSTD_STEP = 512
_ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"
_CHECKED_BYTES = 512


class Place(Value, array_like=True):
    """A point between lines: `skip` bytes of text after `offset` in the file, which for zstd is a frame's start."""

    offset: int = 0
    skip: int = 0
    #: How far the file had been read, and a checksum that shows whether it is still the same up to there.
    seen: int = 0
    checksum: int = 0


class Block(NamedTuple):
    text: bytes
    end: Place
    #: Lines that were over the limit, and are left out.
    oversized: int = 0
    #: Whose log it is, if that is known without looking at the text.
    agent: str = ""


class Lines:
    def __init__(self, file: BinaryIO, start: Place) -> None:
        self._file = file
        self.restarted = not start.seen or self._checksum(start.seen) != start.checksum
        self.place = Place() if self.restarted else start
        #: The file ends in half a line.
        self.unfinished = False
        file.seek(0)
        head = file.read(4)
        self._compressed = head == _ZSTD_MAGIC
        self._wide = "utf-16" if head[:2] in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE) else None

    def blocks(self) -> Generator[Block, None, None]:
        rest, skipping = b"", False
        end = self.place
        pieces = self._inflated() if self._compressed else self._narrowed() if self._wide else self._plain()
        for piece, offset, skip in pieces:
            is_first = not end.seen and not rest
            cut = piece.rfind(b"\n") + 1
            left = len(piece) - cut
            if cut:
                oversized = skipping or len(rest) + piece.find(b"\n") > MAX_LINE_BYTES
                if oversized:
                    text = piece[piece.find(b"\n") : cut]
                else:
                    text = rest + memoryview(piece)[:cut] if rest or left else piece
                # A line that began in an earlier zstd frame is read again from there.
                end = self._place(offset, skip - left) if left <= skip or not self._compressed else end
                yield Block(text.removeprefix(codecs.BOM_UTF8) if is_first else text, end, int(oversized))
                rest, skipping = piece[cut:], False
            elif len(rest) + len(piece) > MAX_LINE_BYTES or skipping:
                rest, skipping = b"", True
            else:
                rest += piece
        is_no_json = not end.seen and rest.removeprefix(codecs.BOM_UTF8).lstrip()[:1] not in (b"", b"{")
        if is_no_json or _is_whole(rest):  # a whole line, but for its line end
            yield Block(rest.removeprefix(codecs.BOM_UTF8), self._place(offset, skip))
        else:
            self.unfinished = skipping or bool(rest.strip())

    def _place(self, offset: int, skip: int) -> Place:
        if not (self._compressed or self._wide):
            offset, skip = offset + skip, 0
        at = self._file.tell()
        seen = at if self._compressed or self._wide else offset
        place = Place(offset, skip, seen, self._checksum(seen))
        self._file.seek(at)
        return place

    def _checksum(self, length: int) -> int:
        self._file.seek(0)
        head = self._file.read(min(length, _CHECKED_BYTES))
        self._file.seek(max(0, length - _CHECKED_BYTES))
        return zlib.crc32(head + self._file.read(min(length, _CHECKED_BYTES)))

    # Each of these yields some text, and the place of its end.

    def _plain(self) -> Iterator[tuple[bytes, int, int]]:
        self._file.seek(self.place.offset)
        while piece := self._file.read(BLOCK_BYTES):
            yield piece, self._file.tell(), 0

    def _narrowed(self) -> Iterator[tuple[bytes, int, int]]:
        """PowerShell saves UTF-16."""
        self._file.seek(0)
        done = 0
        for text in codecs.iterdecode(iter(lambda: self._file.read(BLOCK_BYTES), b""), "utf-16", "replace"):
            piece = text.encode()
            done += len(piece)
            if done > self.place.skip:
                yield piece[max(0, len(piece) - (done - self.place.skip)) :], 0, done

    def _inflated(self) -> Iterator[tuple[bytes, int, int]]:
        import zstandard

        decompressor = zstandard.ZstdDecompressor()
        frame, done, unwanted = self.place.offset, 0, self.place.skip
        self._file.seek(frame)
        stream = decompressor.decompressobj()
        gathered = bytearray()
        while data := self._file.read(ZSTD_STEP):
            try:
                piece = stream.decompress(data)
            except zstandard.ZstdError as error:
                yield bytes(gathered), frame, done
                raise Refused(f"it is damaged after byte {frame} ({error})") from None
            done += len(piece)
            gathered += piece[unwanted:]
            unwanted = max(0, unwanted - len(piece))
            if stream.eof:
                self._file.seek(-len(stream.unused_data), 1)
                if gathered.endswith(b"\n") or (not gathered and not done):  # else a line runs on into the next frame
                    frame, done = self._file.tell(), 0
                stream = decompressor.decompressobj()
            if len(gathered) >= BLOCK_BYTES:
                yield bytes(gathered), frame, done
                gathered.clear()
        if not (frame or done):
            raise Refused("it ends before its first line")
        yield bytes(gathered), frame, done


def _is_whole(line: bytes) -> bool:
    try:
        return line.rstrip().endswith(b"}") and isinstance(json.loads(line), dict)
    except (ValueError, RecursionError):
        return False
