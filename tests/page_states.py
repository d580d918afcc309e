"""Made-up observations and screenshots. They need no browser, so tests on a bare GPU machine can use them."""

import io

from PIL import Image

from backseat_shared.protocol.observation import Box, Element, Observation

BOX = Box(x=0, y=0, width=100, height=20)


def element(name, role="button", **fields):
    return Element(**{"name": name, "role": role, "box": BOX, **fields})


def observation(*elements, **fields):
    viewport = Box(x=0, y=0, width=1000, height=1000)
    return Observation(
        **{"url": "http://shop.test/", "title": "Shop", "viewport": viewport, **fields}, elements=elements
    )


def choice_page(*options):
    return observation(*(element(option, "radio") for option in options), element("Continue"))


def jpeg(colour="white"):
    buffer = io.BytesIO()
    Image.new("RGB", (320, 250), colour).save(buffer, "JPEG")
    return buffer.getvalue()
