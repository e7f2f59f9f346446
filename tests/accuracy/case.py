"""Tests on kept recordings. A report is deterministic, so none of them depends on the host."""

import lzma
from pathlib import Path

from tests.support.harness import Case

RECORDINGS = Path(__file__).parent / "recordings"


class RecordingCase(Case):
    def unpack(self, name):
        data = self.dir / f"{name}.data"
        data.write_bytes(lzma.decompress((RECORDINGS / f"{name}.data.xz").read_bytes()))
        return data
