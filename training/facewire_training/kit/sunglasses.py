"""Telling who wears dark sunglasses, without labels."""

import cv2
import numpy as np

from facewire.types import Pixels

_EYES = np.s_[46:61, 28:47], np.s_[46:61, 65:84]
_CHEEKS = np.s_[72:84, 30:82]
_DARK = 0.42


def worn(crop: Pixels) -> bool:
    """Whether most of each eye's surroundings in an aligned BGR crop is far darker than the cheeks."""
    grey = cv2.cvtColor(crop, cv2.COLOR_BGR2GRAY).astype(float)
    return bool(max(np.quantile(grey[eye], 0.7) for eye in _EYES) < _DARK * (np.median(grey[_CHEEKS]) + 1))
