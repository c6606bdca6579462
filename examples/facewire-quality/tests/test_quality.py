from facewire import Engine, testing


def test_it_keeps_the_contract() -> None:
    testing.check_plugin("quality")


def test_a_dark_face_is_called_dark() -> None:
    crop = testing.sample_crops()[200]
    with Engine(":memory:") as engine:
        (face,) = engine.analyze(crop // 10, aligned=True, plugins=["quality"])
    assert face.attributes["quality"].label == "dark"
