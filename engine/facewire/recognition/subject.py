"""Which face a photo is of, for `verify` and `enroll`, and which others contest that."""

from facewire.detection.detections import Detection
from facewire.errors import FacewireError, Reason
from facewire.recognition.faces import FrameFaces

# Another face contests the main one if it has this share of its prominence. A portrait, framed closely on one
# central face, says more about whom it shows.
_RIVAL, _RIVAL_IN_PORTRAIT = 0.6, 0.8
_PORTRAIT = 0.36  # The main face's prominence, as a share of the picture's shorter side.
# It does so wherever it stands if it has this share of its area, as does someone who holds up a card.
_RIVAL_AREA, _RIVAL_AREA_IN_PORTRAIT = 0.8, 1.2


def rivals(faces: FrameFaces) -> list[Detection]:
    """The faces that leave it unclear whether the most prominent one is meant."""
    main, *others = faces.found
    portrait = main.prominence >= _PORTRAIT * min(faces.picture.width, faces.picture.height)
    prominence, area = (_RIVAL_IN_PORTRAIT, _RIVAL_AREA_IN_PORTRAIT) if portrait else (_RIVAL, _RIVAL_AREA)
    return [
        face
        for face in others
        if face.prominence > prominence * main.prominence or face.box.area > area * main.box.area
    ]


def several_faces(faces: FrameFaces) -> FacewireError:
    message = (
        f"The picture has {len(faces)} faces and no clear main one. Crop it to one person, or give a box."
    )
    return FacewireError(Reason.SEVERAL_FACES, message, faces=str(len(faces)))
