"""The SFT samples that ship with the starter adapter: a replay ("rehearsal") set, and a held-out set for the gate."""

import gzip
import io
from collections.abc import Sequence
from dataclasses import replace
from itertools import zip_longest

from PIL import Image

from backseat_shared.model.encode import IMAGE_PIXELS
from backseat_shared.store.adapters import STARTER_FOLDER, starter
from backseat_trainer.data.samples import SAMPLE, Sample

REHEARSAL_FILE = "rehearsal.jsonl.gz"
REHEARSAL_SIZE = 128
HELD_OUT_FILE = "held_out.jsonl.gz"
HELD_OUT_SIZE = 16


def thumbnail(screenshot: bytes) -> bytes:
    image, buffer = Image.open(io.BytesIO(screenshot)), io.BytesIO()
    image.thumbnail((IMAGE_PIXELS, IMAGE_PIXELS), Image.Resampling.LANCZOS)
    image.save(buffer, "JPEG", quality=90)
    return buffer.getvalue()


def _shrink_screenshots(sample: Sample) -> Sample:
    context = sample.context
    newest = thumbnail(context.screenshot) if context.screenshot else context.screenshot
    earlier = [*map(thumbnail, context.earlier_screenshots)]
    return replace(sample, context=replace(context, screenshot=newest, earlier_screenshots=earlier))


def interleave_by_shape(samples: Sequence[Sample]) -> list[Sample]:
    """Orders samples round-robin by their reply's tool names. Drawn at random, a rare shape is hardly replayed."""
    shapes: dict[tuple[str, ...], list[Sample]] = {}
    for sample in samples:
        shapes.setdefault(tuple(call.name for call in sample.calls), []).append(sample)
    return [each for lap in zip_longest(*shapes.values()) for each in lap if each]


def pack_rehearsal(samples: Sequence[Sample]) -> bytes:
    return gzip.compress(b"\n".join(SAMPLE.dump_json(_shrink_screenshots(sample)) for sample in samples), mtime=0)


def unpack_rehearsal(packed: bytes) -> list[Sample]:
    return [SAMPLE.validate_json(line) for line in gzip.decompress(packed).splitlines()]


def shipped_rehearsal(file: str = REHEARSAL_FILE, revision: str | None = None) -> list[Sample]:
    """Returns the samples of the starter for that revision. A model that has none gets those of SmolVLM-256M."""
    own = starter(revision) if revision else None
    return unpack_rehearsal(((own.folder if own else STARTER_FOLDER) / file).read_bytes())
