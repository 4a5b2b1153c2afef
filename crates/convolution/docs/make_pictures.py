"""Draws before.png. Needs numpy and Pillow. The README has the command that makes after.png."""

from pathlib import Path

import numpy as np
from PIL import Image

y, x = np.mgrid[-120:120, -160:160]
rings = 0.5 + 0.5 * np.cos((x * x + y * y) / 350)
squares = (x // 40 + y // 40) % 2
picture = np.stack([rings, 0.25 + 0.5 * squares, 0.8 - 0.6 * rings * squares], axis=-1)
Image.fromarray(np.rint(255 * picture).astype(np.uint8)).save(Path(__file__).parent / "before.png")
